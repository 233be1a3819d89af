//! One caller who stalls, beside another who does not.

use std::time::Duration;

use futures_util::FutureExt;
use linklet_testkit::{ADMIN_KEY, App, Backend, eventually};
use serde_json::json;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpSocket, TcpStream},
    time::sleep,
};

use crate::URL;

/// Sends a request's head, and then nothing.
async fn begin(app: &App, key: &str, request: &str, body_bytes: usize) -> TcpStream {
    let socket = TcpSocket::new_v4().unwrap();
    socket.set_recv_buffer_size(4096).unwrap();
    let mut stream = socket.connect(([127, 0, 0, 1], app.api().port).into()).await.unwrap();
    let expect = if body_bytes > 0 { "Expect: 100-continue\r\n" } else { "" };
    let head = format!(
        "{request} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {key}\r\n{expect}Content-Length: {body_bytes}\r\n\r\n"
    );
    stream.write_all(head.as_bytes()).await.unwrap();
    stream
}

async fn status_of(stream: &mut TcpStream) -> String {
    let mut start = [0; 12];
    stream.read_exact(&mut start).await.unwrap();
    String::from_utf8_lossy(&start[9..]).into()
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

#[tokio::test]
async fn a_request_that_waited_for_its_share_is_refused_if_its_key_was_revoked_meanwhile() {
    let app = App::start(Backend::Sqlite, &[]).await;
    let issued = app.issue_key(json!({ "owner": "team" })).await;
    let key = issued.field("key");
    app.create(json!({ "longUrl": URL, "tags": ["t"] })).key(&key).await.expect(201);
    let mut upload = begin(&app, &key, "POST /v1/bulk", 10 << 20).await;
    assert_eq!(status_of(&mut upload).await, "100");
    let mut waiting = begin(&app, &key, "GET /v1/qr?tag=t", 0).await;
    // For a quarter of a second, a caller's rights are not checked again.
    sleep(Duration::from_millis(500)).await;

    let revoke = app.api().call("DELETE", &format!("/v1/keys/{}", issued.field("id")));
    revoke.key(ADMIN_KEY).await.expect(204);
    let has_ended = async || app.api().get("/v1/me").key(&key).await.status == 401;
    eventually("the key to end", has_ended).await;
    drop(upload);
    assert_eq!(status_of(&mut waiting).await, "401");
}
