//! A TCP relay on loopback that can cut or stall a client's connections to a server.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;

#[derive(Clone, Copy, PartialEq)]
enum State {
    Open,
    Cut,
    /// Holds what the client sends, from the first chunk that has these bytes.
    HoldFrom(&'static [u8]),
}

pub struct Proxy {
    /// The server's URL, by way of this relay.
    pub url: String,
    state: watch::Sender<State>,
    holding: Arc<Mutex<bool>>,
    record: Record,
}

/// What clients have sent since [`Proxy::record`] was called.
type Record = Arc<Mutex<Option<Vec<u8>>>>;

impl Proxy {
    pub async fn to(server_url: &str) -> Self {
        Self::to_any(server_url, &[crate::port_of(server_url)]).await
    }

    /// Connects each client to the next of the ports, and skips those that refuse.
    pub async fn to_any(server_url: &str, ports: &[u16]) -> Self {
        let mut url = reqwest::Url::parse(server_url).expect("a URL");
        let mut servers: Vec<SocketAddr> =
            ports.iter().map(|port| (Ipv4Addr::LOCALHOST, *port).into()).collect();
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.expect("a port");
        url.set_port(Some(listener.local_addr().expect("an address").port()))
            .expect("a URL with a host");
        let state = watch::Sender::new(State::Open);
        let holding = Arc::default();
        let record = Record::default();
        let state_receiver = state.subscribe();
        let holding_flag = Arc::clone(&holding);
        let recording = record.clone();
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                servers.rotate_left(1);
                let servers = servers.clone();
                let mut state = state_receiver.clone();
                let holding = Arc::clone(&holding_flag);
                let record = recording.clone();
                tokio::spawn(async move {
                    let server = TcpStream::connect(&servers[..])
                        .await
                        .ok()
                        .filter(|_| *state.borrow() != State::Cut)?;
                    client.set_nodelay(true).and(server.set_nodelay(true)).ok()?;
                    let (from_client, mut to_client) = client.into_split();
                    let (mut from_server, to_server) = server.into_split();
                    let requests =
                        relay_requests(from_client, to_server, state.clone(), holding, record);
                    tokio::select! {
                        biased;
                        _ = state.wait_for(|state| *state == State::Cut) => {}
                        _ = requests => {}
                        _ = tokio::io::copy(&mut from_server, &mut to_client) => {}
                    }
                    Some(())
                });
            }
        });
        Self { url: url.into(), state, holding, record }
    }

    pub fn record(&self) {
        *self.record.lock() = Some(Vec::new());
    }

    pub fn recorded(&self) -> Vec<u8> {
        self.record.lock().clone().unwrap_or_default()
    }

    pub fn has_recorded(&self, text: &str) -> bool {
        String::from_utf8_lossy(&self.recorded()).contains(text)
    }

    /// Ends the connections, and closes each new one at once.
    pub fn cut(&self) {
        self.state.send_replace(State::Cut);
    }

    pub fn hold_from(&self, bytes: &'static str) {
        *self.holding.lock() = false;
        self.state.send_replace(State::HoldFrom(bytes.as_bytes()));
    }

    pub async fn wait_until_holding(&self) {
        crate::until("the relay holds a request", async || *self.holding.lock()).await;
    }

    /// Opens, and waits until what was held has gone on to the server.
    pub async fn release(&self) {
        self.open();
        crate::until("the held request is passed on", async || !*self.holding.lock()).await;
    }

    /// Ends the connections with what they hold, and opens for new ones.
    pub async fn drop_held(&self) {
        self.cut();
        crate::until("the connections have ended", async || self.state.receiver_count() == 1).await;
        self.open();
    }

    pub fn open(&self) {
        self.state.send_replace(State::Open);
    }
}

async fn relay_requests(
    mut client: OwnedReadHalf,
    mut server: OwnedWriteHalf,
    mut state: watch::Receiver<State>,
    holding: Arc<Mutex<bool>>,
    record: Record,
) -> Option<()> {
    let mut buffer = vec![0; 64 << 10];
    loop {
        let length = client.read(&mut buffer).await.ok().filter(|length| *length > 0)?;
        let chunk = &buffer[..length];
        record.lock().iter_mut().for_each(|record| record.extend(chunk));
        if matches!(*state.borrow(), State::HoldFrom(bytes) if (0..chunk.len()).any(|start| chunk[start..].starts_with(bytes)))
        {
            *holding.lock() = true;
        } else {
            server.write_all(chunk).await.ok()?;
            continue;
        }
        state.wait_for(|state| *state == State::Open).await.ok()?;
        server.write_all(chunk).await.ok()?;
        *holding.lock() = false;
    }
}
