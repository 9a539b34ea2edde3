//! Which failures of a request are worth another try, and when.

use std::io;
use std::time::{Duration, SystemTime};

use super::{Reply, header};
use crate::Problem;

const FIRST_PAUSE: Duration = Duration::from_millis(200);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
/// The longest `Retry-After` that is waited for.
const LONGEST_WAIT: Duration = Duration::from_secs(120);

pub(super) enum Failure {
    /// Worth another try, after at least this wait.
    Passing(String, Duration),
    Lasting(Problem),
}

pub(super) fn passing(message: impl Into<String>) -> Failure {
    Failure::Passing(message.into(), Duration::ZERO)
}

pub(super) fn lasting(message: impl Into<String>) -> Failure {
    Failure::Lasting(Problem::Http(message.into()))
}

/// A redirect that leads to no file. Servers answer so for missing files too, so it counts as a refusal.
pub(super) fn astray(message: String) -> Failure {
    Failure::Lasting(io::Error::other(message).into())
}

/// What a status other than success means.
pub(super) fn refusal(reply: &Reply) -> Failure {
    let message = format!("the server answered {}", reply.status());
    let kind = match reply.status().as_u16() {
        408 | 429 | 500 | 502..=504 => {
            return match retry_after(reply).unwrap_or_default() {
                wait if wait <= LONGEST_WAIT => Failure::Passing(message, wait),
                wait => {
                    let [wait, most] = [wait, LONGEST_WAIT].map(|time| time.as_secs());
                    lasting(format!("{message}, and asks for a wait of {wait} s; the limit is {most} s"))
                }
            };
        }
        404 | 410 => io::ErrorKind::NotFound,
        407 => return lasting(format!("the proxy answered {}", reply.status())),
        // Object stores answer in all these ways for a missing file, and for a signature made for another.
        400..500 => io::ErrorKind::PermissionDenied,
        _ => return lasting(message),
    };
    Failure::Lasting(io::Error::new(kind, message).into())
}

fn retry_after(reply: &Reply) -> Option<Duration> {
    let date = |name| httpdate::parse_http_date(header(reply, name)?).ok();
    match header(reply, "Retry-After")?.parse() {
        Ok(seconds) => Some(Duration::from_secs(seconds)),
        // The server's clock may differ from ours.
        Err(_) => date("Retry-After")?.duration_since(date("Date").unwrap_or_else(SystemTime::now)).ok(),
    }
}

/// Repeats `attempt` up to `retries` times, while its failures may pass.
pub(super) fn retrying<T>(retries: u32, attempt: impl Fn() -> Result<T, Failure>) -> Result<T, Problem> {
    let (mut tries, mut pause) = (0, FIRST_PAUSE);
    loop {
        tries += 1;
        match attempt() {
            Ok(outcome) => return Ok(outcome),
            Err(Failure::Lasting(problem)) => return Err(problem),
            Err(Failure::Passing(cause, _)) if tries > retries => {
                return Err(Problem::Http(if tries > 1 { format!("{cause} ({tries} tries)") } else { cause }));
            }
            Err(Failure::Passing(_, wait)) => std::thread::sleep(pause.max(wait)),
        }
        pause = LONGEST_PAUSE.min(2 * pause);
    }
}
