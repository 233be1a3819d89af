//! One caller who stalls, beside another who does not.

use futures_util::FutureExt;
use linklet_testkit::{App, Backend, eventually};
use serde_json::json;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpSocket, TcpStream},
};

use crate::URL;

/// Sends a request's head, and then nothing.
async fn begin(app: &App, key: &str, request: &str, body_bytes: usize) -> TcpStream {
    let socket = TcpSocket::new_v4().unwrap();
    socket.set_recv_buffer_size(4096).unwrap();
    let mut stream = socket.connect(([127, 0, 0, 1], app.api().port).into()).await.unwrap();
    let head = format!(
        "{request} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {key}\r\nContent-Length: {body_bytes}\r\n\r\n"
    );
    stream.write_all(head.as_bytes()).await.unwrap();
    stream
}

fn answered(streams: &[TcpStream]) -> usize {
    let has_bytes = |it: &&TcpStream| it.peek(&mut [0]).now_or_never().is_some();
    streams.iter().filter(has_bytes).count()
}

#[tokio::test]
async fn stalled_uploads_and_unread_answers_hold_up_only_their_own_caller() {
    let app = App::start(Backend::Sqlite, &[]).await;
    let (stalling, other) = (app.key_for("stalling").await, app.key_for("other").await);
    let links = |count| json!({ "items": vec![json!({ "longUrl": format!("{URL}/{}", "x".repeat(8000)), "tags": ["t"] }); count] });
    app.api().post("/v1/bulk", links(500)).key(&stalling).await.expect(200);

    let (mut lists, mut others) = (Vec::new(), Vec::new());
    for _ in 0..20 {
        lists.push(begin(&app, &stalling, "GET /v1/urls?limit=1000", 0).await);
        others.push(begin(&app, &stalling, "GET /v1/qr?tag=t&format=svg", 0).await);
        others.push(begin(&app, &stalling, "POST /v1/bulk", 10 << 20).await);
    }
    eventually("a share of the lists", async || answered(&lists) >= 8).await;
    app.api().post("/v1/bulk", links(2)).key(&other).await.expect(200);
    for path in ["/v1/qr?tag=t", "/v1/urls", "/v1/export"] {
        app.api().get(path).key(&other).await.expect(200);
    }
    app.create(json!({ "longUrl": URL })).key(&stalling).await.expect(201);

    // The rest wait, or have been refused by now.
    let mut given = 0;
    for list in &mut lists {
        let mut status = [0; 12];
        given += usize::from(
            list.read(&mut status).now_or_never().is_some() && status.ends_with(b"200"),
        );
    }
    assert_eq!(given, 8);
    drop((lists, others));
    app.api().get("/v1/urls").key(&stalling).await.expect(200);
}
