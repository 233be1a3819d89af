//! The three binaries, and how each begins and ends.

use std::{io, path::PathBuf, process::ExitCode, thread::available_parallelism};

use tokio::runtime::Builder;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Program {
    Linklet,
    Shortener,
    Redirector,
}

#[derive(clap::Args)]
pub struct ConfigFile {
    /// A TOML file of settings; LINKLET_* variables override it
    #[arg(long = "config", value_name = "FILE", global = true)]
    pub path: Option<PathBuf>,
}

impl Program {
    /// Runs `main`, and turns its failure into one line and an exit status.
    pub fn run(self, main: impl Future<Output = anyhow::Result<()>>) -> ExitCode {
        let has_one_core = available_parallelism().is_ok_and(|cores| cores.get() == 1);
        let mut runtime =
            if has_one_core { Builder::new_current_thread() } else { Builder::new_multi_thread() };
        let outcome = runtime.enable_all().build().map_err(Into::into).and_then(|runtime| {
            let outcome = runtime.block_on(main);
            // The process ends next. Dropping the MongoDB driver's tasks one by one can panic.
            std::mem::forget(runtime);
            outcome
        });
        let Err(error) = outcome else { return ExitCode::SUCCESS };
        // A reader such as `head` has all that it wants. What was cut short is not a success, though.
        if error
            .downcast_ref::<io::Error>()
            .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
        {
            return ExitCode::from(141);
        }
        let line = format!("{error:#}").split_whitespace().collect::<Vec<_>>().join(" ");
        eprintln!("{}: {line}", self.name());
        ExitCode::FAILURE
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Linklet => "linklet",
            Self::Shortener => "shortener",
            Self::Redirector => "redirector",
        }
    }

    pub(crate) fn default_port(self) -> u16 {
        match self {
            Self::Linklet => 8080,
            Self::Shortener => 8081,
            Self::Redirector => 8082,
        }
    }
}
