use std::{
    io::Write,
    process::{Command, Stdio},
};

use linklet_testkit::{ADMIN_KEY, App, Backend, built};
use serde_json::Value;

use crate::{OTHER_URL, URL};

#[derive(Debug)]
pub(crate) struct Ran {
    pub(crate) ok: bool,
    pub(crate) out: String,
    pub(crate) err: String,
}

impl Ran {
    #[track_caller]
    pub(crate) fn success(self) -> Self {
        assert!(self.ok, "{self:?}");
        self
    }

    #[track_caller]
    pub(crate) fn says(self, words: &str) -> Self {
        assert!(self.err.contains(words), "{words:?} is not in {self:?}");
        self
    }

    #[track_caller]
    pub(crate) fn failure(self, words: &str) -> Self {
        assert!(!self.ok && self.err.contains(words), "{words:?} is not in {self:?}");
        self
    }
}

/// Runs `linklet` beside `app` and with its settings, with `input` on standard input.
pub(crate) fn linklet(app: &App, arguments: &[&str], input: &str) -> Ran {
    let mut command = built("linklet");
    command.envs(app.settings.iter().map(|(name, value)| (format!("LINKLET_{name}"), value)));
    run(command, app, arguments, input)
}

/// On a machine that knows only the server's address and a key.
pub(crate) fn from_afar(app: &App, key: &str, arguments: &[&str], input: &str) -> Ran {
    let mut command = built("linklet");
    command.env("LINKLET_SERVER", app.api().url()).env("LINKLET_KEY", key);
    command.env("LINKLET_STORE_URL", format!("sqlite:{}", app.sandbox.path("laptop.db").display()));
    let ran = finish(command, arguments, input);
    assert!(!app.sandbox.path("laptop.db").exists());
    ran
}

/// A command that can work straight on the store does so.
pub(crate) fn run(mut command: Command, app: &App, arguments: &[&str], input: &str) -> Ran {
    let on_store = ["import", "export", "keys", "migrate", "backup", "restore", "doctor", "health"];
    if !on_store.contains(&arguments[0]) {
        command.env("LINKLET_SERVER", app.api().url());
    }
    command.env("LINKLET_STORE_URL", &app.store_url).env("LINKLET_KEY", ADMIN_KEY);
    finish(command, arguments, input)
}

pub(crate) fn finish(mut command: Command, arguments: &[&str], input: &str) -> Ran {
    let mut child = command
        .args(arguments)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    Ran { ok: output.status.success(), out: text(&output.stdout), err: text(&output.stderr) }
}

#[tokio::test]
async fn a_link_lives_its_whole_life_on_the_command_line() {
    let app = App::start(Backend::Sqlite, &[]).await;
    let run = |arguments: &[&str]| linklet(&app, arguments, "");
    let short_url =
        run(&["shorten", URL, "--alias", "🌵", "--tag", "a", "--title", "T", "--expires-in", "1d"])
            .success()
            .out;
    assert_eq!(short_url, format!("http://localhost:{}/%F0%9F%8C%B5\n", app.api().port));
    assert_eq!(run(&["expand", short_url.trim(), "🌵"]).success().out, format!("{URL}\n{URL}\n"));

    let edited =
        run(&["edit", "🌵", "--url", OTHER_URL, "--expires-at", "", "--disable", "--json"])
            .success()
            .out;
    let edited: Value = serde_json::from_str(&edited).unwrap();
    assert!(edited["expiresAt"].is_null() && edited["tags"][0] == "a");
    assert_eq!(
        run(&["list", "--tag", "a"]).success().out,
        format!("{}\t{OTHER_URL}\t0\tdisabled\tT\n", short_url.trim())
    );
    assert_eq!(run(&["stats", "🌵"]).success().out, "clicks\t0\tall time\nbots\t0\tall time\n");
    assert!(run(&["qr", "🌵"]).success().out.contains("<svg"));
    assert_eq!(run(&["delete", "🌵"]).success().out, "");
    assert_eq!(run(&["expand", "🌵"]).failure("deleted").out, "");

    run(&["edit", "🌵"]).failure("what to change");
    run(&["delete", "https://elsewhere.example/x"]).failure("not a short URL of");
    run(&["list", "--server", "http://127.0.0.1:1"]).failure("cannot reach");
    assert!(run(&["completions", "bash"]).success().out.contains("--expires-in"));
}

#[tokio::test]
async fn lines_on_standard_input_are_shortened_in_order_and_a_bad_one_stops_no_other() {
    let app = App::start(Backend::Sqlite, &[]).await;
    let ran = linklet(&app, &["shorten"], &format!("{URL}\r\n\nhello\n{OTHER_URL}"))
        .failure("\"hello\": longUrl");
    let expand: Vec<_> = ["expand"].into_iter().chain(ran.out.lines()).collect();
    assert_eq!(linklet(&app, &expand, "").success().out, format!("{URL}\n{OTHER_URL}\n"));
    assert_eq!(linklet(&app, &["list", "--limit", "1"], "").out.lines().count(), 1);
}
