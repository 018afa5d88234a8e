//! Repeats a request while the server is busy or failing.

use std::time::{Duration, SystemTime};

use anyhow::{Result, bail};
use ureq::http::{HeaderMap, Response};
use ureq::{Agent, Body};

const MAX_ATTEMPTS: u32 = 5;

/// The Hugging Face Hub counts requests in windows of five minutes.
const MAX_TOTAL_WAIT: Duration = Duration::from_secs(330);

/// Returns a successful response. It tries again after a 429 or a 5xx.
pub(super) fn get(agent: &Agent, url: &str) -> Result<Response<Body>> {
    let (mut attempts, mut time_left) = (0, MAX_TOTAL_WAIT);
    loop {
        let request = agent.get(url).config().http_status_as_error(false);
        let response = request.build().call()?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        } else if status != 429 && !status.is_server_error() {
            bail!("the server answered {status}");
        }
        let wait = stated_wait(response.headers(), SystemTime::now())
            .unwrap_or(Duration::from_secs(2 << attempts));
        let seconds = wait.as_secs();
        attempts += 1;
        if attempts == MAX_ATTEMPTS {
            bail!("the server answered {status}, after {attempts} attempts");
        } else if wait > time_left {
            bail!("the server answered {status}; try again in {seconds} s");
        }
        eprintln!("The server answered {status}; trying again in {seconds} s");
        time_left -= wait;
        std::thread::sleep(wait);
    }
}

/// `Retry-After` holds seconds or a date. The Hub sends `RateLimit`, in which `r` is the
/// number of requests that remain, and `t` the seconds until there are more.
fn stated_wait(headers: &HeaderMap, now: SystemTime) -> Option<Duration> {
    let header = |name| headers.get(name)?.to_str().ok();
    let seconds = |text: &str| text.parse().ok().map(Duration::from_secs);
    if let Some(text) = header("retry-after") {
        let date = httpdate::parse_http_date(text).ok();
        return seconds(text).or(date.map(|date| date.duration_since(now).unwrap_or_default()));
    }
    let fields: Vec<_> = header("ratelimit")?.split(';').map(str::trim).collect();
    let reset = fields.iter().find_map(|field| field.strip_prefix("t="));
    seconds(reset.filter(|_| fields.contains(&"r=0"))?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_wait_is_read_in_each_form() {
        for (name, value, seconds) in [
            ("retry-after", "7", Some(7)),
            ("retry-after", "Thu, 01 Jan 1970 00:01:00 GMT", Some(60)),
            ("retry-after", "soon", None),
            ("ratelimit", r#""resolvers";r=0;t=55"#, Some(55)),
            ("ratelimit", r#""resolvers";r=9;t=55"#, None),
        ] {
            let headers = HeaderMap::from_iter([(name.parse().unwrap(), value.parse().unwrap())]);
            let wait = stated_wait(&headers, SystemTime::UNIX_EPOCH);
            assert_eq!(wait, seconds.map(Duration::from_secs), "{value}");
        }
    }
}
