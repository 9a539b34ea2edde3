//! Paths and URLs as text.

/// Whether `location` starts with a scheme such as `https://`.
pub(crate) fn is_url(location: &str) -> bool {
    location
        .split_once("://")
        .is_some_and(|(scheme, _)| scheme.len() > 1 && scheme.bytes().all(|c| c.is_ascii_alphanumeric()))
}

/// `location` without the user, password, query and fragment of a URL in it. The URL need not be one that we read.
pub(crate) fn without_secrets(location: &str) -> String {
    let Some(start) = start_of_host(location) else {
        // GDAL's virtual paths take options, which may hold an encoded URL, and its databases take a password.
        let options = location.find('?').filter(|_| location.starts_with("/vsi"));
        let lower = location.to_ascii_lowercase();
        let end = ["password=", "pwd="].into_iter().filter_map(|key| lower.find(key)).chain(options).min();
        return location[..end.unwrap_or(location.len())].to_owned();
    };
    let (scheme, whole) = location.split_at(start);
    let rest = &whole[..whole.find(['?', '#']).unwrap_or(whole.len())];
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let host = authority.rsplit('@').next().unwrap_or_default();
    let port = host.rsplit_once(':').map(|(_, port)| port).filter(|port| !port.ends_with(']'));
    // What looks like a port may be the start of a password that holds an unescaped `/`, `?` or `#`.
    match (port, path.rfind('@')) {
        (Some(port), _) if !port.bytes().all(|c| c.is_ascii_digit()) => format!("{scheme}..."),
        (Some(_), Some(at)) => format!("{scheme}...{}", &path[at..]),
        (Some(_), None) if path.is_empty() && whole[rest.len()..].contains('@') => format!("{scheme}..."),
        _ => format!("{scheme}{host}{path}"),
    }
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
            ("s3://key:secret@bucket/a.tif?x", "s3://bucket/a.tif"),
            ("/vsicurl/https://localhost/a.tif?sig=x", "/vsicurl/https://localhost/a.tif"),
            ("/vsicurl?url=https%3A%2F%2Fme%3Apass", "/vsicurl"),
        ] {
            assert_eq!(without_secrets(given), shown);
        }
    }
}
