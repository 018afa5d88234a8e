//! First use, against a hub on loopback that misbehaves.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::Path;
use std::thread;

use assert_cmd::Command;

use crate::data;
use crate::run::{assert_fails_with, encode};

fn first_use(cache: &Path) -> Command {
    let mut command = encode();
    command
        .arg(data("small.png"))
        .env("ENCODER_CACHE_DIR", cache)
        .env("NO_PROXY", "127.0.0.1");
    command
}

#[test]
fn a_failed_download_leaves_nothing_to_trust() {
    for (reply, cause) in [
        (
            "HTTP/1.1 200 OK\r\nContent-Length: 88249960\r\n\r\ncut",
            "cannot download the weights",
        ),
        (
            "HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nwrong",
            "not the pinned",
        ),
        ("HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n", "404"),
    ] {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let endpoint = format!("http://{}/", listener.local_addr().unwrap());
        let hub = thread::spawn(move || {
            let (mut stream, _) = listener.accept().unwrap();
            let lines = BufReader::new(&stream).lines().map(Result::unwrap);
            let request: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            stream.write_all(reply.as_bytes()).unwrap();
            request
        });
        let cache = tempfile::tempdir().unwrap();
        assert_fails_with(
            first_use(cache.path())
                .env("HF_ENDPOINT", &endpoint)
                .env("HF_HUB_OFFLINE", "0"),
            cause,
        );
        assert!(hub.join().unwrap()[0].starts_with("GET /facebook/dinov2-small/resolve/ed25f3a3"));

        let mut offline = first_use(cache.path());
        assert_fails_with(
            offline
                .env("HF_ENDPOINT", &endpoint)
                .env("HF_HUB_OFFLINE", "True"),
            "holds no sound copy",
        );
    }
}
