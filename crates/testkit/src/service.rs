//! One of Linklet's own binaries, running.

use std::process::Command;

use reqwest::Client;

use crate::{Call, Process, Sandbox, built, client::client, eventually, free_port};

pub struct Service {
    pub port: u16,
    pub process: Process,
    pub metrics_port: u16,
    client: Client,
}

impl Service {
    /// Starts `binary` and waits until it is ready. Settings are named without `LINKLET_`.
    pub async fn start(sandbox: &Sandbox, binary: &str, settings: &[(&str, &str)]) -> Self {
        let service = Self::launch(sandbox, built(binary), settings);
        service.ready().await;
        service
    }

    /// Starts `command` in a folder of its own, without waiting.
    pub fn launch(sandbox: &Sandbox, mut command: Command, settings: &[(&str, &str)]) -> Self {
        let (port, metrics_port) = (free_port(), free_port());
        if command.get_current_dir().is_none() {
            command.current_dir(sandbox.folder());
        }
        command.env("LINKLET_LISTEN", format!("127.0.0.1:{port}"));
        command.env("LINKLET_METRICS_LISTEN", format!("127.0.0.1:{metrics_port}"));
        command.envs(settings.iter().map(|(name, value)| (format!("LINKLET_{name}"), value)));
        let listen = settings.iter().rfind(|(name, _)| *name == "LISTEN");
        let port = listen.map_or(port, |(_, at)| at.rsplit(':').next().unwrap().parse().unwrap());
        Self { port, metrics_port, process: Process::start(sandbox, command), client: client() }
    }

    pub async fn ready(&self) {
        self.process.listening_on(self.port).await;
        let ready = async || self.get("/readyz").attempt().await.is_ok_and(|a| a.status == 200);
        eventually("a service to be ready", ready).await;
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    pub fn call(&self, method: &str, path: &str) -> Call {
        Call::new(&self.client, method, &format!("{}{path}", self.url()))
    }

    pub fn get(&self, path: &str) -> Call {
        self.call("GET", path)
    }

    pub fn post(&self, path: &str, body: impl ToString) -> Call {
        self.call("POST", path).body(body)
    }

    pub fn visit(&self, code: &str) -> Call {
        self.get(&format!("/{code}"))
    }

    pub async fn metrics(&self) -> String {
        let url = format!("http://127.0.0.1:{}/metrics", self.metrics_port);
        Call::new(&self.client, "GET", &url).await.expect(200).text()
    }

    /// The sum of the series called `name` that have all of `labels`, each written `key="value"`.
    pub async fn metric(&self, name: &str, labels: &[&str]) -> f64 {
        let metrics = self.metrics().await;
        let series = metrics.lines().filter(|line| {
            line.split(['{', ' ']).next() == Some(name) && labels.iter().all(|l| line.contains(l))
        });
        series.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()).sum()
    }
}
