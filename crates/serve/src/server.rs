//! The life of a serving process: bind, open, serve, drain.

use std::{net::SocketAddr, sync::Arc, time::Duration};

use anyhow::{Context, Result, bail};
use axum::Router;
use linklet_setup::{Backends, Checks, Settings, logging};
use tokio::{
    net::TcpListener,
    signal::unix::{Signal, SignalKind, signal},
    time::sleep,
};

use crate::{
    ConnectionSettings, Proxies, Visits, connections::Connections, dispatch::Dispatch,
    health::Health, meter,
};

pub struct Server {
    pub settings: Settings,
    pub backends: Backends,
    listener: TcpListener,
    signals: Signals,
}

struct Signals {
    terminate: Signal,
    interrupt: Signal,
}

impl Server {
    /// Binds first, so that a taken port leaves no new store behind.
    pub async fn start(mut settings: Settings) -> Result<Self> {
        // From the very start, because the first process of a container ignores unhandled signals.
        let mut signals = Signals {
            terminate: signal(SignalKind::terminate())?,
            interrupt: signal(SignalKind::interrupt())?,
        };
        logging::start(&settings);
        let listener = bind(settings.listen, "LINKLET_LISTEN")?;
        settings.bound_to(listener.local_addr()?)?;
        if let Some(address) = settings.metrics_listen {
            let listener = bind(address, "LINKLET_METRICS_LISTEN")?;
            tokio::spawn(axum::serve(listener, meter::start()?).into_future());
        }
        let backends = tokio::select! {
            backends = Backends::open(&settings) => backends?,
            _ = signals.terminate.recv() => bail!("stopped by SIGTERM while starting"),
            _ = signals.interrupt.recv() => bail!("stopped by SIGINT while starting"),
        };
        Ok(Self { settings, backends, listener, signals })
    }

    /// Serves until SIGTERM or Ctrl-C, and reports ready only after `preloading`. `on_shutdown` runs after
    /// the last request, with the store open.
    pub async fn serve(
        self,
        routes: Router,
        visits: Arc<impl Visits>,
        preloading: impl Future<Output = ()>,
        on_shutdown: impl Future<Output = ()>,
    ) -> Result<()> {
        let Self { settings, backends, listener, signals } = self;
        let health = Health::new(Checks::new(&settings, &backends), Proxies::new(&settings));
        let routes = routes.merge(health.clone().routes());
        let dispatch = Dispatch::new(routes, visits, settings.public_url.prefix());
        let each = ConnectionSettings {
            with_visit_loop: settings.visit_loop,
            idle_timeout: settings.idle_timeout,
        };
        let connections = Arc::new(Connections::new(settings.max_connections, each));
        tracing::info!(
            version = env!("CARGO_PKG_VERSION"),
            address = %settings.listen,
            store = %settings.store_url,
            "{} is listening",
            settings.program.name(),
        );
        // As a task, it hands a connection to its own thread and wakes no other.
        let accepting = tokio::spawn(connections.clone().accept_from(listener, dispatch));
        tokio::select! {
            () = signals.stop(&health, settings.drain) => {}
            _ = async { tokio::join!(health.watch(), health.wait_for(preloading)) } => {}
            refusal = health.checks.refusal() => return Err(refusal),
        }
        // That closes the listener.
        accepting.abort();
        let _ = accepting.await;
        connections.close().await;
        on_shutdown.await;
        backends.close().await;
        tracing::info!("stopped");
        Ok(())
    }
}

fn bind(address: SocketAddr, setting: &str) -> Result<TcpListener> {
    let listen = || {
        use tokio::net::TcpSocket;
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(true)?;
        // Accepted connections inherit it. Without it, pipelined answers wait for an acknowledgement.
        socket.set_nodelay(true)?;
        // Else the kernel takes megabytes of a download, and a slow client would seem to have stopped reading.
        #[cfg(target_os = "linux")]
        socket2::SockRef::from(&socket).set_tcp_notsent_lowat(64 << 10)?;
        socket.bind(address)?;
        // The default of 128 drops connections in a burst, and each then waits a second to retry.
        socket.listen(4096)
    };
    listen().with_context(|| format!("cannot listen on {address} ({setting})"))
}

impl Signals {
    /// After SIGTERM, readiness fails while requests are still served for `drain`, so that a load
    /// balancer can turn away first. Ctrl-C comes from someone who is waiting.
    async fn stop(mut self, health: &Health, drain: Duration) {
        let drained = async {
            self.terminate.recv().await;
            health.drain();
            tracing::info!("draining");
            sleep(drain).await;
        };
        tokio::select! {
            () = drained => {}
            _ = self.interrupt.recv() => {}
        }
    }
}
