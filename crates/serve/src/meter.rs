//! Prometheus metrics. No label ever holds a code or an address.

use std::{
    fmt::Write,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use anyhow::Result;
use axum::{
    Router,
    http::{StatusCode, header::CONTENT_TYPE},
    routing::get,
};
use metrics::{Counter, counter, gauge};
use metrics_exporter_prometheus::PrometheusBuilder;
use parking_lot::Mutex;

/// Counts and times the requests of one service, without a lookup by name for each.
pub struct RequestMeter {
    by_status: Vec<OnceLock<Counter>>,
    durations: Arc<Durations>,
}

/// The exporter's own histogram would keep every sample, and sort them into buckets later.
#[derive(Default)]
struct Durations {
    service: &'static str,
    /// The last is for those beyond every bound.
    counts: [AtomicU64; BOUNDS_MICROS.len() + 1],
    total_micros: AtomicU64,
}

const BOUNDS_MICROS: [u64; 12] = [
    100, 500, 1000, 5000, 10_000, 50_000, 100_000, 250_000, 500_000, 1_000_000, 2_000_000,
    5_000_000,
];

static ALL_DURATIONS: Mutex<Vec<Arc<Durations>>> = Mutex::new(Vec::new());

impl RequestMeter {
    pub fn new(service: &'static str) -> Self {
        gauge!("linklet_service_info", "service" => service, "version" => env!("CARGO_PKG_VERSION")).set(1);
        let mut all = ALL_DURATIONS.lock();
        let durations = all.iter().find(|known| known.service == service).cloned();
        let durations = durations.unwrap_or_else(|| {
            all.push_mut(Arc::new(Durations { service, ..Durations::default() })).clone()
        });
        Self { by_status: vec![OnceLock::new(); 600], durations }
    }

    pub fn add(&self, status: StatusCode, took: Duration) {
        let Durations { service, counts, total_micros } = &*self.durations;
        let register = || counter!("linklet_requests_total", "service" => *service, "status" => status.as_str().to_owned());
        if let Some(counter) = self.by_status.get(usize::from(status.as_u16())) {
            counter.get_or_init(register).increment(1);
        }
        let micros = (took.as_nanos() as u64 + 500) / 1000;
        counts[BOUNDS_MICROS.iter().take_while(|&&bound| bound < micros).count()]
            .fetch_add(1, Relaxed);
        total_micros.fetch_add(micros, Relaxed);
    }
}

/// Starts recording, which must come before any metric is named, and gives the route to read it.
pub(crate) fn start() -> Result<Router> {
    let recorder = PrometheusBuilder::new().install_recorder()?;
    let render = async move || {
        ([(CONTENT_TYPE, "text/plain; version=0.0.4")], recorder.render() + &render_durations())
    };
    Ok(Router::new().route("/metrics", get(render)))
}

fn render_durations() -> String {
    const NAME: &str = "linklet_request_seconds";
    let seconds = |micros: u64| (micros as f64 / 1e6).to_string();
    let mut text = format!("# TYPE {NAME} histogram\n");
    for durations in ALL_DURATIONS.lock().iter() {
        let (service, mut count) = (format!("service=\"{}\"", durations.service), 0);
        let bounds = BOUNDS_MICROS.map(seconds).into_iter().chain(["+Inf".into()]);
        for (bound, within) in bounds.zip(&durations.counts) {
            count += within.load(Relaxed);
            let _ = writeln!(text, "{NAME}_bucket{{{service},le=\"{bound}\"}} {count}");
        }
        let sum = seconds(durations.total_micros.load(Relaxed));
        let _ = writeln!(text, "{NAME}_sum{{{service}}} {sum}\n{NAME}_count{{{service}}} {count}");
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_are_shown_as_a_cumulative_histogram() {
        let meter = RequestMeter::new("test");
        for micros in [100, 101, 6_000_000] {
            meter.add(StatusCode::OK, Duration::from_micros(micros));
        }
        let text = render_durations();
        for line in [
            r#"_bucket{service="test",le="0.0001"} 1"#,
            r#"_bucket{service="test",le="0.0005"} 2"#,
            r#"_bucket{service="test",le="5"} 2"#,
            r#"_bucket{service="test",le="+Inf"} 3"#,
            r#"_sum{service="test"} 6.000201"#,
            r#"_count{service="test"} 3"#,
        ] {
            assert!(text.contains(&format!("linklet_request_seconds{line}\n")), "{line} in {text}");
        }
    }
}
