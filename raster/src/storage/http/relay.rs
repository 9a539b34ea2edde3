//! Plain HTTP through a proxy. Like curl, we ask the proxy for the whole URL. ureq would ask it for a tunnel, which
//! most proxies grant only for HTTPS.

use ureq::config::Config;
use ureq::unversioned::transport::{Buffers, ConnectionDetails, Connector, DefaultConnector, NextTimeout, Transport};
use ureq::{Error, Proxy, ProxyProtocol};

/// Whether `proxy` sees the requests to a URL of this scheme, rather than a tunnel.
pub(super) fn is_relayed(scheme: &str, proxy: &Proxy) -> bool {
    scheme == "http" && matches!(proxy.protocol(), ProxyProtocol::Http | ProxyProtocol::Https)
}

#[derive(Debug)]
pub(super) struct RelayConnector {
    usual: DefaultConnector,
    /// How the proxy itself is reached.
    direct: Config,
}

impl RelayConnector {
    pub fn new(direct: Config) -> Self {
        Self { usual: DefaultConnector::new(), direct }
    }
}

impl Connector for RelayConnector {
    type Out = Box<dyn Transport>;

    fn connect(&self, details: &ConnectionDetails, _: Option<()>) -> Result<Option<Self::Out>, Error> {
        let proxy = details.config.proxy().filter(|proxy| is_relayed(details.uri.scheme_str().unwrap_or(""), proxy));
        let Some((proxy, host)) = proxy.zip(details.uri.authority()) else { return self.usual.connect(details, None) };
        let to_proxy = ConnectionDetails {
            uri: proxy.uri(),
            addrs: details.resolver.resolve(proxy.uri(), &self.direct, details.timeout)?,
            config: &self.direct,
            current_time: details.current_time.clone(),
            run_connector: details.run_connector.clone(),
            register_shutdown: details.register_shutdown.clone(),
            ..*details
        };
        let start = format!("GET http://{host}/");
        Ok(self.usual.connect(&to_proxy, None)?.map(|connection| Box::new(Relay { connection, start }) as _))
    }
}

/// A connection to a proxy, for one host.
#[derive(Debug)]
struct Relay {
    connection: Box<dyn Transport>,
    /// What each request starts with.
    start: String,
}

impl Transport for Relay {
    fn buffers(&mut self) -> &mut dyn Buffers {
        self.connection.buffers()
    }

    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), Error> {
        let output = self.connection.buffers().output();
        let Some(rest) = output[..amount].strip_prefix(b"GET /") else {
            return self.connection.transmit_output(amount, timeout);
        };
        for part in [self.start.as_bytes(), rest].concat().chunks(output.len()) {
            self.connection.buffers().output()[..part.len()].copy_from_slice(part);
            self.connection.transmit_output(part.len(), timeout)?;
        }
        Ok(())
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, Error> {
        self.connection.await_input(timeout)
    }

    fn is_open(&mut self) -> bool {
        self.connection.is_open()
    }
}
