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
        // GDAL's virtual paths take options, which may hold an encoded URL.
        let end = location.find('?').filter(|_| location.starts_with("/vsi"));
        return location[..end.unwrap_or(location.len())].to_owned();
    };
    let (scheme, rest) = location.split_at(start);
    let rest = &rest[..rest.find(['?', '#']).unwrap_or(rest.len())];
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let host = authority.rsplit('@').next().unwrap_or_default();
    match host.rsplit_once(':') {
        // This is no port, but the start of a password that holds an unescaped `/`, `?` or `#`.
        Some((_, port)) if !port.ends_with(']') && !port.bytes().all(|c| c.is_ascii_digit()) => format!("{scheme}..."),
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
            ("s3://key:secret@bucket/a.tif?x", "s3://bucket/a.tif"),
            ("/vsicurl/https://localhost/a.tif?sig=x", "/vsicurl/https://localhost/a.tif"),
            ("/vsicurl?url=https%3A%2F%2Fme%3Apass", "/vsicurl"),
        ] {
            assert_eq!(without_secrets(given), shown);
        }
    }
}
