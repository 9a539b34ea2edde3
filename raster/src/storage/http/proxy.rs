//! The proxy variables, as curl reads them.

use std::net::IpAddr;

use ureq::{Proxy, ProxyProtocol};
use url::{Host, Url};

pub(super) struct Choice {
    pub proxy: Proxy,
    /// The variable that names it.
    pub variable: &'static str,
}

/// The proxy for `url`, if any. `read` gives the value of a variable.
pub(super) fn choose(url: &Url, read: impl Fn(&str) -> Option<String>) -> Result<Option<Choice>, String> {
    let first = |names: &[&'static str]| {
        names.iter().find_map(|&name| Some((name, read(name).filter(|value| !value.is_empty())?)))
    };
    let names: &[_] = match url.scheme() {
        "https" => &["https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"],
        // A web server passes the `Proxy` header of a request to its programs as `HTTP_PROXY`.
        _ => &["http_proxy", "all_proxy", "ALL_PROXY"],
    };
    let Some((variable, value)) = first(names) else { return Ok(None) };
    if first(&["no_proxy", "NO_PROXY"]).zip(url.host()).is_some_and(|((_, list), host)| is_exempt(&host, &list)) {
        return Ok(None);
    }
    // The value is not shown, since it may hold a password.
    let unusable = || format!("{variable} is not the address of an http, https, socks4 or socks5 proxy");
    Ok(Some(Choice { proxy: parse(&value).ok_or_else(unusable)?, variable }))
}

fn parse(value: &str) -> Option<Proxy> {
    let (scheme, rest) = value.split_once("://").unwrap_or(("http", value));
    let scheme = if scheme.eq_ignore_ascii_case("socks") { "socks4" } else { scheme };
    let is_secure = ProxyProtocol::try_from(scheme).ok()? == ProxyProtocol::Https;
    // Under a scheme that it knows, the parser would drop that scheme's usual port.
    let mut address = Url::parse(&format!("proxy://{rest}")).ok()?;
    address.set_port(address.port().or(Some(if is_secure { 443 } else { 1080 }))).ok()?;
    Proxy::new(&format!("{scheme}://{}", address.authority())).ok()
}

fn is_exempt(host: &Host<&str>, list: &str) -> bool {
    let mut entries = list.split([',', ' ', '\t']).filter(|entry| !entry.is_empty());
    list == "*"
        || entries.any(|entry| match *host {
            Host::Domain(name) => is_in_domain(name, entry),
            Host::Ipv4(address) => is_in_network(address.into(), entry),
            Host::Ipv6(address) => is_in_network(address.into(), entry),
        })
}

fn is_in_domain(name: &str, domain: &str) -> bool {
    let domain = domain.trim_matches('.').to_ascii_lowercase();
    name.trim_end_matches('.').strip_suffix(&domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}

/// `network` is an address, perhaps with the length of a prefix.
fn is_in_network(address: IpAddr, network: &str) -> bool {
    let (start, prefix) = network.split_once('/').unwrap_or((network, ""));
    let (differing, width) = match (address, start.parse()) {
        (IpAddr::V4(ours), Ok(IpAddr::V4(start))) => (u128::from(ours.to_bits() ^ start.to_bits()) << 96, 32),
        (IpAddr::V6(ours), Ok(IpAddr::V6(start))) => (ours.to_bits() ^ start.to_bits(), 128),
        _ => return false,
    };
    let prefix = if prefix.is_empty() { Ok(width) } else { prefix.parse() };
    prefix.is_ok_and(|prefix| prefix <= width && differing.leading_zeros() >= prefix)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(url: &str, variables: &[(&str, &str)]) -> Result<Option<String>, String> {
        let read = |name: &str| variables.iter().find(|pair| pair.0 == name).map(|pair| pair.1.to_owned());
        let choice = choose(&url.parse().unwrap(), read)?;
        Ok(choice.map(|Choice { proxy, .. }| format!("{} {}", proxy.protocol(), proxy.port())))
    }

    #[test]
    fn each_scheme_has_its_variables() {
        let all = [("https_proxy", "localhost:1"), ("HTTPS_PROXY", "localhost:2"), ("HTTP_PROXY", "localhost:3")];
        let all =
            [&all[..], &[("http_proxy", ""), ("all_proxy", "localhost:4"), ("ALL_PROXY", "localhost:5")]].concat();
        for (skipped, ports) in [(0, [4, 1]), (1, [4, 2]), (2, [4, 4]), (5, [5, 5])] {
            let found = ["http://localhost", "https://localhost"].map(|url| chosen(url, &all[skipped..]).unwrap());
            assert_eq!(found, ports.map(|port| Some(format!("HTTP {port}"))));
        }
        assert_eq!(chosen("http://localhost", &all[..3]), Ok(None));
    }

    #[test]
    fn addresses_have_curls_defaults() {
        let of = |value| chosen("http://localhost", &[("all_proxy", value)]);
        for (value, meaning) in [
            ("localhost", "HTTP 1080"),
            ("http://me:p@ss@localhost:80/", "HTTP 80"),
            ("HTTPS://localhost", "HTTPS 443"),
            ("socks://localhost", "SOCKS4 1080"),
            ("socks5h://[::1]:9", "SOCKS5h 9"),
        ] {
            assert_eq!(of(value), Ok(Some(meaning.to_owned())));
        }
        for value in ["ftp://localhost", "http://", "localhost:port", "http://local host"] {
            assert!(of(value).unwrap_err().starts_with("all_proxy is not"), "{value}");
        }
    }

    #[test]
    fn exemptions_are_domains_and_networks() {
        for (host, list, is_direct) in [
            ("localhost", "*", true),
            ("localhost", "x,*", false),
            ("a.localhost", "x, LOCALHOST", true),
            ("localhost.", ".localhost", true),
            ("a.localhost", "*.localhost", false),
            ("localhost", "host", false),
            ("127.0.0.1", "localhost", false),
            ("127.0.0.1", "0.0.1", false),
            ("127.0.0.1", "x 127.0.0.1", true),
            ("127.0.1.1", "127.0.0.0/23", true),
            ("127.0.1.1", "127.0.0.0/24", false),
            ("[::1]", "::1", true),
        ] {
            let found = chosen(&format!("http://{host}"), &[("http_proxy", "localhost"), ("NO_PROXY", list)]);
            assert_eq!(found.unwrap().is_none(), is_direct, "{host} in {list}");
        }
    }
}
