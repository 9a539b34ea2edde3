//! Paths and URLs as text.

/// Whether `location` starts with a scheme such as `https://`.
pub(crate) fn is_url(location: &str) -> bool {
    location
        .split_once("://")
        .is_some_and(|(scheme, _)| scheme.len() > 1 && scheme.bytes().all(|c| c.is_ascii_alphanumeric()))
}

/// `location` without the user, password, query and fragment of a URL in it. The URL need not be one that we read.
pub(crate) fn without_secrets(location: &str) -> String {
    let location = before_database_password(location);
    let Some(start) = start_of_host(location) else {
        // GDAL's virtual paths take options, which may hold an encoded URL.
        let end = location.find('?').filter(|_| location.starts_with("/vsi"));
        return location[..end.unwrap_or(location.len())].to_owned();
    };
    let (scheme, rest) = location.split_at(start);
    let (rest, query) = rest.split_at(rest.find(['?', '#']).unwrap_or(rest.len()));
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let (has_user, host) = (authority.contains('@'), authority.rsplit('@').next().unwrap_or_default());
    let port = host.rsplit_once(':').map(|(_, port)| port).filter(|port| !port.ends_with(']'));
    // What looks like a host or a port may be part of a password that holds an unescaped `/`, `?` or `#`.
    let may_end_in_query = query.contains('@') && if has_user { path.is_empty() } else { port.is_some() };
    if may_end_in_query || port.is_some_and(|port| !port.bytes().all(|c| c.is_ascii_digit())) {
        return format!("{scheme}...");
    }
    match path.rfind('@').filter(|_| has_user || port.is_some()) {
        Some(at) => format!("{scheme}...{}", &path[at..]),
        None => format!("{scheme}{host}{path}"),
    }
}

/// GDAL names a database by its driver and a list of settings, as in `PG:dbname=maps password=x`.
fn before_database_password(location: &str) -> &str {
    let lower = location.to_ascii_lowercase();
    let is_database = lower.split_once(':').is_some_and(|(driver, settings)| {
        driver.len() > 1 && driver.bytes().all(|c| c.is_ascii_alphanumeric()) && !settings.starts_with('/')
    });
    let keys = ["password", "pwd"].into_iter().flat_map(|key| lower.match_indices(key));
    let settings = keys.filter(|(at, key)| is_database && lower[at + key.len()..].trim_start().starts_with('='));
    &location[..settings.map(|(at, _)| at).min().unwrap_or(location.len())]
}

fn start_of_host(location: &str) -> Option<usize> {
    let lower = location.to_ascii_lowercase();
    // A URL that has been through a library for paths has lost a slash.
    let marks = ["://", "http:/", "https:/"].into_iter().filter_map(|mark| Some(lower.find(mark)? + mark.len()));
    marks.min().map(|end| end + usize::from(location[end..].starts_with('/') && !location[..end].ends_with("//")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_secrets_are_dropped() {
        for (given, shown) in [
            ("what? a:b@c #1.tif", "what? a:b@c #1.tif"),
            (r"C:\maps\a.tif", r"C:\maps\a.tif"),
            ("file:///maps/a.tif", "file:///maps/a.tif"),
            ("https://[::1]/a@2x.tif", "https://[::1]/a@2x.tif"),
            ("HTTP://me:p@ss@127.0.0.1:80/a.tif?sig=a@b/c#d", "HTTP://127.0.0.1:80/a.tif"),
            ("https://token@localhost?sig=http://x", "https://localhost"),
            ("https:/me:pass@localhost/a.tif?next=http://x", "https:/localhost/a.tif"),
            ("https://me:pa/ss@localhost/a.tif", "https://..."),
            ("https://me:pa#ss@localhost/a.tif", "https://..."),
            ("https://me:12/34@localhost/a.tif?sig=x", "https://...@localhost/a.tif"),
            ("https://me:12#34@localhost/a.tif", "https://..."),
            ("PG:dbname=maps Password='a b' table=dem", "PG:dbname=maps "),
            ("PG:password = a sslrootcert=file:///ca.pem", "PG:"),
            ("/maps/pwd=1/a.tif", "/maps/pwd=1/a.tif"),
            ("https://me:12/34?56@localhost/a.tif", "https://..."),
            ("https://me:p@ss/word@localhost/a.tif", "https://...@localhost/a.tif"),
            ("s3://key:secret@bucket/a.tif?x", "s3://bucket/a.tif"),
            ("/vsicurl/https://localhost/a.tif?sig=x", "/vsicurl/https://localhost/a.tif"),
            ("/vsicurl?url=https%3A%2F%2Fme%3Apass", "/vsicurl"),
        ] {
            assert_eq!(without_secrets(given), shown);
        }
    }
}
