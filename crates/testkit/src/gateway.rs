//! HAProxy, with the configuration that ships.

use std::process::Command;

use reqwest::Client;

use crate::{Call, Process, Sandbox, Service, client};

pub struct Gateway {
    pub process: Process,
    pub url: String,
    client: Client,
}

const CONFIGURATION: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/../../deploy/haproxy/haproxy.cfg");

impl Gateway {
    /// The error says how to get it. conda-forge has no build.
    pub fn find() -> Result<Command, String> {
        let found = which::which("haproxy").or_else(|_| which::which("/usr/sbin/haproxy"));
        found.map(Command::new).map_err(|_| {
            "haproxy is not on PATH. Install your system's package of that name.".into()
        })
    }

    pub async fn start(
        sandbox: &Sandbox,
        port: u16,
        shorteners: &[&Service],
        redirectors: &[&Service],
        variables: &[(&str, &str)],
    ) -> Self {
        let mut command = Self::find().unwrap();
        command.args(["-db", "-f", CONFIGURATION]).envs(variables.iter().copied());
        command.env("GATEWAY_BIND", format!("127.0.0.1:{port}"));
        for (kind, services) in [("SHORTENER", shorteners), ("REDIRECTOR", redirectors)] {
            for (service, number) in services.iter().zip(1..) {
                command.env(format!("{kind}_{number}"), format!("127.0.0.1:{}", service.port));
            }
        }
        let process = Process::start(sandbox, command);
        process.listening_on(port).await;
        Self { process, url: format!("http://127.0.0.1:{port}"), client: client() }
    }

    pub fn call(&self, method: &str, path: &str) -> Call {
        Call::new(&self.client, method, &format!("{}{path}", self.url))
    }
}
