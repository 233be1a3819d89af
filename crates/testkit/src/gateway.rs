//! HAProxy, with the configuration that ships.

use reqwest::Client;

use crate::{Call, Process, Sandbox, Service, client, haproxy};

pub struct Gateway {
    pub process: Process,
    pub url: String,
    client: Client,
}

const CONFIGURATION: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/../../deploy/haproxy/haproxy.cfg");

impl Gateway {
    pub async fn start(
        sandbox: &Sandbox,
        port: u16,
        shorteners: &[&Service],
        redirectors: &[&Service],
        variables: &[(&str, &str)],
    ) -> Self {
        let mut command = haproxy().unwrap();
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
