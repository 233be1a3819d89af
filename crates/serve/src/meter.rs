//! Prometheus metrics. No label ever holds a code or an address.

use std::{
    sync::OnceLock,
    time::{Duration, Instant},
};

use anyhow::Result;
use axum::{
    Router,
    http::{StatusCode, header::CONTENT_TYPE},
    routing::get,
};
use metrics::{Counter, Histogram, counter, histogram};
use metrics_exporter_prometheus::PrometheusBuilder;

/// Counts and times the requests of one service, without a lookup by name for each.
pub struct RequestMeter {
    service: &'static str,
    by_status: Vec<OnceLock<Counter>>,
    seconds: Histogram,
}

const BUCKETS: [f64; 12] =
    [0.0001, 0.0005, 0.001, 0.005, 0.01, 0.05, 0.1, 0.25, 0.5, 1.0, 2.0, 5.0];

impl RequestMeter {
    pub fn new(service: &'static str) -> Self {
        let seconds = histogram!("linklet_request_seconds", "service" => service);
        Self { service, by_status: vec![OnceLock::new(); 600], seconds }
    }

    pub fn record(&self, status: StatusCode, started: Instant) {
        let register = || {
            let status = status.as_str().to_owned();
            counter!("linklet_requests_total", "service" => self.service, "status" => status)
        };
        if let Some(counter) = self.by_status.get(usize::from(status.as_u16())) {
            counter.get_or_init(register).increment(1);
        }
        self.seconds.record(started.elapsed());
    }
}

/// Starts recording, which must come before any metric is named, and gives the route to read it.
pub(crate) fn start() -> Result<Router> {
    let recorder = PrometheusBuilder::new().set_buckets(&BUCKETS)?.install_recorder()?;
    let upkeep = recorder.clone();
    tokio::spawn(async move {
        loop {
            // Samples pile up until they are sorted into buckets.
            tokio::time::sleep(Duration::from_millis(250)).await;
            upkeep.run_upkeep();
        }
    });
    let render = async move || ([(CONTENT_TYPE, "text/plain; version=0.0.4")], recorder.render());
    Ok(Router::new().route("/metrics", get(render)))
}
