//! The life of a serving process: bind, open, serve, drain.

use std::{net::SocketAddr, sync::Arc, time::Duration};

use anyhow::{Context, Result};
use axum::Router;
use tokio::{
    net::TcpListener,
    signal::unix::{Signal, SignalKind, signal},
    time::sleep,
};

use crate::{
    Backends, Settings, Visits, backends::cannot_use, connections::Connections, dispatch::Dispatch,
    health::Health, logging, meter,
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
        logging::start(settings.log_level, settings.log_format);
        let listener = bind(settings.listen, "LINKLET_LISTEN")?;
        settings.bound_to(listener.local_addr()?)?;
        if let Some(address) = settings.metrics_listen {
            let listener = bind(address, "LINKLET_METRICS_LISTEN")?;
            tokio::spawn(axum::serve(listener, meter::start()?).into_future());
        }
        let backends = Backends::open(&settings).await?;
        // Until here there is nothing to finish, so a signal may simply end the process.
        let signals = Signals {
            terminate: signal(SignalKind::terminate())?,
            interrupt: signal(SignalKind::interrupt())?,
        };
        Ok(Self { settings, backends, listener, signals })
    }

    /// Serves until SIGTERM or Ctrl-C. `wind_up` runs after the last request, with the store open.
    pub async fn serve(
        self,
        routes: Router,
        visits: Arc<impl Visits>,
        wind_up: impl Future<Output = ()>,
    ) -> Result<()> {
        let Self { settings, backends, listener, signals } = self;
        let health = Health::new(backends.redis);
        let routes = routes.merge(health.clone().routes());
        let dispatch = Dispatch::new(routes, visits, settings.public_url.prefix());
        let connections = Connections::new(settings.max_connections);
        tracing::info!(address = %settings.listen, store = %settings.store_url, "{} is listening", settings.program.name());
        tokio::select! {
            // Ending this closes the listener.
            () = connections.accept_from(listener, dispatch) => {}
            () = signals.stop(&health, settings.drain) => {}
            refusal = health.watch(&*backends.store) => {
                return Err(refusal).with_context(|| cannot_use(&settings));
            }
        }
        connections.close().await;
        wind_up.await;
        backends.store.close().await;
        tracing::info!("stopped");
        Ok(())
    }
}

fn bind(address: SocketAddr, setting: &str) -> Result<TcpListener> {
    let listen = || {
        use tokio::net::TcpSocket;
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(true)?;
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
