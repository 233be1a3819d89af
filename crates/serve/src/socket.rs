//! What a connection is served on.

use std::{
    io,
    pin::Pin,
    task::{Context, Poll},
    time::Duration,
};

use parking_lot::Mutex;
use socket2::SockRef;
use tokio::{
    io::{AsyncRead, AsyncWrite, DuplexStream, ReadBuf},
    net::TcpStream,
};

pub trait Socket: AsyncRead + AsyncWrite + Unpin {
    /// While this is set, closing resets the connection, also if the process is killed.
    fn reset_on_close(&self, resets: bool);
}

impl Socket for TcpStream {
    fn reset_on_close(&self, resets: bool) {
        let _ = SockRef::from(self).set_linger(resets.then_some(Duration::ZERO));
    }
}

/// For tests.
impl Socket for DuplexStream {
    fn reset_on_close(&self, _: bool) {}
}

/// Lets hyper read and write a socket that its service can reach too.
pub(crate) struct SharedSocket<'a, S>(Mutex<&'a mut S>);

impl<'a, S: Socket> SharedSocket<'a, S> {
    pub(crate) fn new(socket: &'a mut S) -> Self {
        Self(Mutex::new(socket))
    }

    pub(crate) fn reset_on_close(&self, resets: bool) {
        self.0.lock().reset_on_close(resets);
    }
}

impl<S: Socket> AsyncRead for &SharedSocket<'_, S> {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context,
        into: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut **self.0.lock()).poll_read(cx, into)
    }
}

impl<S: Socket> AsyncWrite for &SharedSocket<'_, S> {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut **self.0.lock()).poll_write(cx, bytes)
    }

    fn poll_flush(self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut **self.0.lock()).poll_flush(cx)
    }

    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut **self.0.lock()).poll_shutdown(cx)
    }
}
