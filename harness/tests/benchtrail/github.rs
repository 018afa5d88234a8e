//! A mock of GitHub on loopback: its API, a Pages site, and files such as a release's.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::{fs, thread};

use serde_json::{Value, json};

use crate::repository::Repository;

/// It has pull request 7, from the branch `$(x)&y` of a fork, at commit `abc`.
pub(crate) struct GitHub {
    pub url: String,
    pub state: Arc<Mutex<State>>,
}

#[derive(Default)]
pub(crate) struct State {
    pub comments: Vec<Value>,
    pub is_read_only: bool,
    pub is_private: bool,
    /// The settings of Pages, if it is on.
    pub pages: Option<Value>,
    /// The site's front page.
    pub site: Option<String>,
    /// The last state of each job that had the environment of Pages.
    pub job_states: Vec<&'static str>,
    pub pushed_commits: Vec<String>,
    /// Each commit with its artifact.
    pub deployments: Vec<(String, u64)>,
    /// Served without a token, for any address outside the API.
    pub files: PathBuf,
    /// Each spoils one request, in this order.
    pub faults: VecDeque<Fault>,
}

#[derive(Clone, Copy)]
pub(crate) struct Fault {
    /// It waits for a request with this method.
    pub method: &'static str,
    pub status: u16,
    pub retry_after: u32,
    /// Whether the request has its effect all the same.
    pub is_served: bool,
}

impl Fault {
    pub(crate) fn new(method: &'static str, status: u16) -> Self {
        Self {
            method,
            status,
            retry_after: 0,
            is_served: false,
        }
    }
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
            .env(
                "ACTIONS_ID_TOKEN_REQUEST_URL",
                format!("{}/identity?v=2", self.url),
            )
            .env("ACTIONS_ID_TOKEN_REQUEST_TOKEN", "asker")
            .env("NO_PROXY", "127.0.0.1")
    }

    pub(crate) fn bodies(&self) -> Vec<String> {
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
        let content = serde_json::from_slice(&body).unwrap_or_default();

        let request = head[0].replace(" HTTP/1.1", "");
        let bearer = header("authorization: bearer ");
        let is_due = |fault: &Fault| request.starts_with(fault.method);
        let fault = self.faults.front().copied().filter(is_due);
        self.faults.drain(..usize::from(fault.is_some()));
        let (status, reply) = match request.split_once(" /repos/owner/app") {
            _ if fault.is_some_and(|fault| !fault.is_served) => (0, Vec::new()),
            Some(_) if bearer.as_deref() != Some("token") => (401, Vec::new()),
            Some((method, path)) => {
                let (status, reply) = self.answer(
                    &format!("{method} {}", path.trim_start_matches('/')),
                    &content,
                );
                (status, reply.to_string().into_bytes())
            }
            None => self
                .file(request.split(['?', ' ']).nth(1).unwrap(), bearer.as_deref())
                .map_or((404, Vec::new()), |bytes| (200, bytes)),
        };
        let status = match fault {
            Some(fault) => format!("{} X\r\nRetry-After: {}", fault.status, fault.retry_after),
            None => format!("{status} X"),
        };
        let head = format!(
            "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n",
            reply.len()
        );
        stream
            .write_all(&[head.into_bytes(), reply].concat())
            .unwrap();
    }

    fn file(&self, path: &str, bearer: Option<&str>) -> Option<Vec<u8>> {
        match (path, bearer) {
            ("/identity", Some("asker")) => Some(json!({ "value": "proof" }).to_string().into()),
            (_, Some(_)) => panic!("a token was sent to {path}"),
            ("/site/", _) => self.site.clone().map(Vec::from),
            _ => fs::read(self.files.join(&path[1..])).ok(),
        }
    }

    /// Pages refuses a version that is no pushed commit. It reports success for one that
    /// it has seen, and goes on serving the first.
    fn deploy(&mut self, request: &Value) -> (u16, Value) {
        let commit = request["pages_build_version"].as_str().unwrap().to_owned();
        if request["oidc_token"] != "proof" || !self.pushed_commits.contains(&commit) {
            return (404, json!({ "message": "Not Found" }));
        }
        if self.deployments.iter().all(|(known, _)| *known != commit) {
            self.deployments
                .push((commit.clone(), request["artifact_id"].as_u64().unwrap()));
        }
        (200, json!({ "id": commit }))
    }

    fn answer(&mut self, request: &str, content: &Value) -> (u16, Value) {
        let body = content["body"].clone();
        match request.split(['?', ' ']).collect::<Vec<_>>()[..] {
            ["GET", ""] => (200, json!({ "private": self.is_private })),
            ["GET", "pages"] => self
                .pages
                .clone()
                .map_or((404, json!({})), |pages| (200, pages)),
            ["GET", path] if path.starts_with("pages/deployments/") => {
                (200, json!({ "status": "succeed" }))
            }
            ["GET", "deployments", _] => (
                200,
                (0..self.job_states.len())
                    .map(|id| json!({ "id": id }))
                    .collect(),
            ),
            ["GET", path, _] if path.ends_with("/statuses") => {
                let id: usize = path.split('/').nth(1).unwrap().parse().unwrap();
                (200, json!([{ "state": self.job_states[id] }]))
            }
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
            ["POST", "pages/deployments"] => self.deploy(content),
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
        }
    }
}
