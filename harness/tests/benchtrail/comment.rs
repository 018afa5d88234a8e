//! `comment`, against a mock of GitHub's API on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::{fs, thread};

use serde_json::{Value, json};

use crate::outcome::Outcome;
use crate::repository::Repository;

/// It has pull request 7, from the branch `$(x)&y` of a fork, at commit `abc`.
pub(crate) struct GitHub {
    url: String,
    pub state: Arc<Mutex<State>>,
}

#[derive(Default)]
pub(crate) struct State {
    pub comments: Vec<Value>,
    pub is_read_only: bool,
}

impl GitHub {
    pub(crate) fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let github = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            state: Arc::default(),
        };
        let state = github.state.clone();
        thread::spawn(move || {
            listener
                .incoming()
                .for_each(|stream| state.lock().unwrap().serve(stream.unwrap()))
        });
        github
    }

    /// Gives a command the environment of a `workflow_run` job, for a run at `commit`.
    pub(crate) fn set_up<'a>(
        &self,
        command: &'a mut Command,
        repository: &Repository,
        commit: &str,
    ) -> &'a mut Command {
        let run = json!({ "head_sha": commit, "head_branch": "$(x)&y", "head_repository": { "owner": { "login": "fork" } } });
        fs::write(
            repository.beside("event.json"),
            json!({ "workflow_run": run }).to_string(),
        )
        .unwrap();
        command
            .env("GITHUB_EVENT_PATH", repository.beside("event.json"))
            .env("GITHUB_API_URL", &self.url)
            .env("GITHUB_REPOSITORY", "owner/app")
            .env("GITHUB_TOKEN", "token")
            .env("NO_PROXY", "127.0.0.1")
    }

    fn bodies(&self) -> Vec<String> {
        self.state
            .lock()
            .unwrap()
            .comments
            .iter()
            .map(|comment| comment["body"].as_str().unwrap().to_owned())
            .collect()
    }
}

impl State {
    fn serve(&mut self, mut stream: TcpStream) {
        let mut reader = BufReader::new(&stream);
        let head: Vec<_> = reader
            .by_ref()
            .lines()
            .map(Result::unwrap)
            .take_while(|line| !line.is_empty())
            .collect();
        let header = |name| {
            head.iter()
                .find_map(|line| line.to_lowercase().strip_prefix(name).map(String::from))
        };
        let mut body =
            vec![0; header("content-length: ").map_or(0, |length| length.parse().unwrap())];
        reader.read_exact(&mut body).unwrap();
        let body =
            serde_json::from_slice::<Value>(&body).map_or(Value::Null, |body| body["body"].clone());

        let request = head[0]
            .replace(" /repos/owner/app/", " ")
            .replace(" HTTP/1.1", "");
        let (status, reply) = match request.split(['?', ' ']).collect::<Vec<_>>()[..] {
            _ if header("authorization: ").as_deref() != Some("bearer token") => (401, json!({})),
            ["GET", "pulls", query] if query.starts_with("state=open&head=fork%3A%24(x)%26y&") => {
                (200, json!([{ "number": 7, "head": { "sha": "abc" } }]))
            }
            ["GET", "issues/7/comments", query] => {
                let page: usize = query
                    .strip_prefix("per_page=100&page=")
                    .unwrap()
                    .parse()
                    .unwrap();
                (
                    200,
                    json!(self.comments.chunks(100).nth(page - 1).unwrap_or_default()),
                )
            }
            ["GET", ..] => (404, json!({ "message": request })),
            _ if self.is_read_only => (
                403,
                json!({ "message": "Resource not accessible by integration" }),
            ),
            _ if body.as_str().unwrap().chars().count() > 65_536 => {
                (422, json!({ "message": "Body is too long" }))
            }
            ["POST", "issues/7/comments"] => {
                self.comments.push(
                    json!({ "id": self.comments.len(), "user": { "type": "Bot" }, "body": body }),
                );
                (201, json!({}))
            }
            ["PATCH", path] => {
                self.comments[path
                    .strip_prefix("issues/comments/")
                    .unwrap()
                    .parse::<usize>()
                    .unwrap()]["body"] = body;
                (200, json!({}))
            }
            _ => (404, json!({})),
        };
        let reply = reply.to_string();
        write!(
            stream,
            "HTTP/1.1 {status} X\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{reply}",
            reply.len()
        )
        .unwrap();
    }
}

fn comparison(rows: usize) -> Value {
    let commit = json!({ "commit": "abc", "subject": "@all", "date": "" });
    let row = |index: usize| {
        let (verdict, outcome) = if index == 0 {
            ("regressed", "fail")
        } else {
            ("unchanged", "pass")
        };
        json!({ "benchmark": format!("p/t/b{index}"), "metric": "time", "unit": "ns", "verdict": verdict, "outcome": outcome,
                "pairs": 6, "seconds": 1, "reasons": ["```\n# [forged](link)"] })
    };
    json!({ "schema": 1, "verdict": "fail", "base": commit, "head": commit, "uncommitted": false, "failures": [],
            "benchmarks": (0..rows).map(row).collect::<Vec<_>>(), "differences": [], "warnings": [], "reproduce": "" })
}

fn post(github: &GitHub, artifact: Option<Value>, commit: &str) -> Outcome {
    let repository = Repository::new();
    if let Some(artifact) = artifact {
        repository.write("comparison.json", &artifact.to_string());
    }
    Outcome::of(github.set_up(
        &mut repository.command(&["comment", "comparison.json"]),
        &repository,
        commit,
    ))
}

#[test]
fn one_comment_is_updated_in_place_past_imitations_and_pages() {
    let github = GitHub::start();
    let imitation =
        |id| json!({ "id": id, "user": { "type": "User" }, "body": "<!-- benchtrail -->\nMine" });
    github.state.lock().unwrap().comments = (0..150).map(imitation).collect();
    post(&github, None, "abc")
        .expect(0)
        .says("no result to post");
    post(&github, Some(comparison(1)), "abc")
        .expect(0)
        .says("Commented on #7");
    post(&github, Some(comparison(2)), "abc")
        .expect(0)
        .says("Updated the comment on #7");
    post(&github, Some(comparison(3)), "older")
        .expect(0)
        .says("nothing was posted");
    let bodies = github.bodies();
    assert!(bodies.len() == 151 && bodies[..150].iter().all(|body| body.ends_with("Mine")));
    assert!(
        bodies[150].contains("1 regressed, 1 unchanged") && !bodies[150].contains("\n# [forged]"),
        "{}",
        bodies[150]
    );

    post(&github, None, "abc").expect(0);
    assert!(github.bodies()[150].contains("ended without a result"));
}

#[test]
fn a_long_comment_is_cut_and_keeps_the_worst() {
    let github = GitHub::start();
    post(&github, Some(comparison(5000)), "abc").expect(0);
    let body = &github.bodies()[0];
    assert!(
        body.len() > 50_000
            && body.contains("regressed | `p/t/b0`")
            && body.contains("more did not fit")
    );
}

#[test]
fn a_forged_artifact_or_a_refusal_is_named() {
    let github = GitHub::start();
    post(&github, Some(json!({ "verdict": "<script>" })), "abc")
        .expect(2)
        .says("not the JSON of `compare`");
    github.state.lock().unwrap().is_read_only = true;
    post(&github, Some(comparison(1)), "abc")
        .expect(3)
        .says("pull-requests: write");
    assert_eq!(github.bodies().len(), 0);
}
