//! The egress guard, which permits public addresses and those that the operator lists.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::str::FromStr;
use std::sync::LazyLock;

use ipnet::IpNet;
use platform::http::parse_networks;

/// IANA's special-purpose addresses, and multicast. 168.63.129.16 is Azure's host service, which only
/// looks public.
static NOT_PUBLIC: LazyLock<Vec<IpNet>> = LazyLock::new(|| {
    let networks = "0.0.0.0/8, 10.0.0.0/8, 100.64.0.0/10, 127.0.0.0/8, 168.63.129.16, 169.254.0.0/16, 172.16.0.0/12,
        192.0.0.0/24, 192.0.2.0/24, 192.88.99.0/24, 192.168.0.0/16, 198.18.0.0/15, 198.51.100.0/24,
        203.0.113.0/24, 224.0.0.0/3,
        ::/3, 4000::/2, 8000::/1, 2001::/23, 2001:db8::/32, 2002::/16, 3fff::/20";
    parse_networks(networks).expect("valid networks")
});

/// The private networks and sockets that `HEATBALANCE_EGRESS_ALLOW` permits.
#[derive(Clone, Default)]
pub struct Egress {
    networks: Vec<IpNet>,
    sockets: Vec<SocketAddr>,
}

impl FromStr for Egress {
    type Err = anyhow::Error;

    fn from_str(list: &str) -> anyhow::Result<Self> {
        let mut egress = Self::default();
        for entry in list.split(',').map(str::trim) {
            match entry.parse() {
                Ok(socket) => egress.sockets.push(socket),
                Err(_) => egress.networks.extend(parse_networks(entry)?),
            }
        }
        Ok(egress)
    }
}

/// The IPv4 address that a mapped or a NAT64 address leads to.
fn canonical_address(address: IpAddr) -> IpAddr {
    match address {
        IpAddr::V6(inner) if inner.segments()[..6] == [0x64, 0xff9b, 0, 0, 0, 0] => {
            Ipv4Addr::from_bits(inner.to_bits() as u32).into()
        }
        _ => address.to_canonical(),
    }
}

impl Egress {
    pub fn permits(&self, socket: SocketAddr) -> bool {
        let address = canonical_address(socket.ip());
        let is_in = |networks: &[IpNet]| networks.iter().any(|network| network.contains(&address));
        !is_in(&NOT_PUBLIC)
            || is_in(&self.networks)
            || self.sockets.contains(&SocketAddr::new(address, socket.port()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn permitted<const N: usize>(list: &str, sockets: [&str; N]) -> [bool; N] {
        let egress: Egress = list.parse().unwrap();
        sockets.map(|socket| egress.permits(socket.parse().unwrap()))
    }

    #[test]
    fn only_public_addresses_pass_by_default() {
        let public = [
            "8.8.8.8:443",
            "172.32.0.1:80",
            "100.128.0.1:25",
            "[2606:4700::1111]:443",
            "[64:ff9b::808:808]:443",
        ];
        assert_eq!(permitted("", public), [true; 5]);
        let private = [
            "127.0.0.1:80",
            "127.9.9.9:80",
            "0.0.0.0:80",
            "10.1.2.3:80",
            "172.31.255.255:80",
            "192.168.0.1:80",
            "169.254.169.254:80",
            "100.100.100.200:80",
            "168.63.129.16:80",
            "224.0.0.1:80",
            "255.255.255.255:80",
            "[::1]:80",
            "[::]:80",
            "[fd00:ec2::254]:80",
            "[fe80::1]:80",
            "[ff02::1]:80",
            "[::ffff:127.0.0.1]:80",
            "[::10.0.0.1]:80",
            "[64:ff9b::a00:1]:80",
            "[64:ff9b:1::1]:80",
            "[2002:7f00:1::]:80",
            "[2001::1]:80",
        ];
        assert_eq!(permitted("", private), [false; 22]);
    }

    #[test]
    fn the_list_adds_networks_and_single_ports() {
        let sockets = [
            "10.2.0.9:25",
            "10.3.0.9:25",
            "127.0.0.1:9000",
            "127.0.0.1:9001",
            "[::ffff:127.0.0.1]:9000",
            "[::1]:9000",
        ];
        assert_eq!(
            permitted("10.2.0.0/16, 127.0.0.1:9000,", sockets),
            [true, false, true, false, true, false]
        );
        assert!("mail.plant.local:25".parse::<Egress>().is_err());
    }
}
