//! First use, against a hub on loopback that misbehaves.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::Path;
use std::thread::{self, JoinHandle};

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

/// A server that gives each reply to one request. It returns the requests' first lines.
fn hub(replies: Vec<String>) -> (String, JoinHandle<Vec<String>>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let endpoint = format!("http://{}/", listener.local_addr().unwrap());
    let answer = move |reply: String| {
        let (mut stream, _) = listener.accept().unwrap();
        let lines = BufReader::new(&stream).lines().map(Result::unwrap);
        let mut request: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        stream.write_all(reply.as_bytes()).unwrap();
        request.remove(0)
    };
    let serve = move || replies.into_iter().map(answer).collect();
    (endpoint, thread::spawn(serve))
}

#[test]
fn a_busy_hub_is_asked_again_within_limits() {
    for (replies, cause) in [
        (&[(429, 0), (503, 0), (200, 0)][..], "not the pinned"),
        (&[(500, 0); 5], "after 5 attempts"),
        (&[(429, 3600)], "try again in 3600 s"),
    ] {
        let reply = |(status, wait): &(u16, u32)| {
            format!(
                "HTTP/1.1 {status} X\r\nRetry-After: {wait}\r\nConnection: close\r\n\
                 Content-Length: 0\r\n\r\n"
            )
        };
        let (endpoint, hub) = hub(replies.iter().map(reply).collect());
        let cache = tempfile::tempdir().unwrap();
        let mut command = first_use(cache.path());
        command
            .env("HF_ENDPOINT", endpoint)
            .env("HF_HUB_OFFLINE", "0");
        assert_fails_with(&mut command, cause);
        assert_eq!(hub.join().unwrap().len(), replies.len());
    }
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
        let (endpoint, hub) = hub(vec![reply.into()]);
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
