//! Repeats a request that GitHub could not serve for the moment. The waits for rate limits
//! are those of GitHub's "Best practices for using the REST API".

use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use jiff::Timestamp;
use ureq::http::{HeaderMap, StatusCode};

const MAX_ATTEMPTS: u32 = 5;

/// A rate limit can last an hour, and a job should not hold a runner for that.
const MAX_TOTAL_WAIT: Duration = Duration::from_secs(180);

/// A failure that may be gone at the next attempt.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub(super) struct Transient {
    pub message: String,
    pub wait: Wait,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Wait {
    /// GitHub said how long to wait.
    Stated(Duration),
    /// The first wait, which doubles with each attempt.
    Doubling(Duration),
}

impl Wait {
    pub(super) const AFTER_ERROR: Self = Self::Doubling(Duration::from_secs(1));
    const AFTER_RATE_LIMIT: Self = Self::Doubling(Duration::from_secs(60));

    /// The wait after a failed response, or `None` if another attempt would fail too.
    pub(super) fn after(
        status: StatusCode,
        headers: &HeaderMap,
        body: &str,
        now: Timestamp,
    ) -> Option<Self> {
        let header = |name| headers.get(name)?.to_str().ok();
        let until = |time: Timestamp| time.duration_since(now).try_into().unwrap_or_default();
        let retry_after = header("retry-after").and_then(|text| match text.parse() {
            Ok(seconds) => Some(Duration::from_secs(seconds)),
            Err(_) => Some(until(jiff::fmt::rfc2822::parse(text).ok()?.timestamp())),
        });
        let reset = header("x-ratelimit-reset")
            .filter(|_| header("x-ratelimit-remaining") == Some("0"))
            .and_then(|text| Timestamp::from_second(text.parse().ok()?).ok());
        let stated = retry_after.or(reset.map(until)).map(Self::Stated);
        // A 403 is either a rate limit or a missing permission.
        let is_rate_limit = status == 429
            || status == 403 && (stated.is_some() || body.to_lowercase().contains("rate limit"));
        if is_rate_limit {
            stated.or(Some(Self::AFTER_RATE_LIMIT))
        } else if status.is_server_error() {
            stated.or(Some(Self::AFTER_ERROR))
        } else {
            None
        }
    }
}

/// Repeats `attempt` while it fails with [`Transient`]. A request that failed may still have
/// had its effect, so `attempt` must be safe to repeat. The last error is no longer
/// transient, so nested calls don't multiply the attempts.
pub(super) fn with_retries<T>(mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
    let (mut attempts, mut time_left) = (0, MAX_TOTAL_WAIT);
    loop {
        let error = match attempt() {
            Ok(value) => return Ok(value),
            Err(error) => error,
        };
        let wait = match error.downcast_ref::<Transient>().map(|one| one.wait) {
            Some(Wait::Stated(wait)) => wait,
            Some(Wait::Doubling(first)) => first * 2_u32.pow(attempts),
            None => return Err(error),
        };
        attempts += 1;
        if attempts == MAX_ATTEMPTS {
            bail!("{error:#} (after {attempts} attempts)");
        } else if wait > time_left {
            let seconds = wait.as_secs();
            bail!("{error:#} (run the job again in {seconds} s)");
        }
        tracing::debug!("trying again in {wait:?}: {error:#}");
        time_left -= wait;
        let start = Instant::now();
        while let Some(left) = wait.checked_sub(start.elapsed()) {
            std::thread::sleep(left.min(Duration::from_millis(100)));
            process::check_interrupt()?;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_rate_limits_and_server_errors_are_waited_for() {
        let wait = |status, headers: &[(&str, &str)], body| {
            let headers = headers.iter();
            let headers =
                headers.map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()));
            let now = Timestamp::from_second(1000).unwrap();
            let status = StatusCode::from_u16(status).unwrap();
            Wait::after(status, &headers.collect(), body, now)
        };
        let stated = |seconds| Some(Wait::Stated(Duration::from_secs(seconds)));
        let limit = |left| {
            [
                ("x-ratelimit-remaining", left),
                ("x-ratelimit-reset", "1030"),
            ]
        };
        assert_eq!(wait(429, &[("retry-after", "7")], ""), stated(7));
        let date = [("retry-after", "Thu, 01 Jan 1970 00:17:00 GMT")];
        assert_eq!(wait(503, &date, ""), stated(20));
        assert_eq!(wait(403, &limit("0"), ""), stated(30));
        assert_eq!(wait(403, &limit("9"), "Resource not accessible"), None);
        assert_eq!(
            wait(403, &limit("9"), "You have exceeded a secondary rate limit"),
            Some(Wait::AFTER_RATE_LIMIT)
        );
        assert_eq!(wait(502, &limit("9"), ""), Some(Wait::AFTER_ERROR));
        assert_eq!(wait(422, &limit("0"), ""), None);
    }
}
