//! Which addresses a webhook may call.

use std::{
    net::{IpAddr, Ipv4Addr},
    sync::LazyLock,
};

use ipnet::IpNet;

/// What IANA's registries of special-purpose addresses do not mark as globally reachable, and multicast.
const NOT_PUBLIC: [&str; 19] = [
    "0.0.0.0/8",
    "10.0.0.0/8",
    "100.64.0.0/10",
    "127.0.0.0/8",
    // Azure's way to its own platform, which lies among the public addresses.
    "168.63.129.16/32",
    "169.254.0.0/16",
    "172.16.0.0/12",
    "192.0.0.0/24",
    "192.0.2.0/24",
    "192.88.99.0/24",
    "192.168.0.0/16",
    "198.18.0.0/15",
    "198.51.100.0/24",
    "203.0.113.0/24",
    "224.0.0.0/3",
    // With Teredo, and below it 6to4: each carries an IPv4 address, which may be a private one.
    "2001::/23",
    "2002::/16",
    "2001:db8::/32",
    "3fff::/20",
];

pub(super) fn may_call(address: IpAddr, also: &[IpNet]) -> bool {
    static REFUSED: LazyLock<Vec<IpNet>> =
        LazyLock::new(|| NOT_PUBLIC.iter().flat_map(|it| it.parse()).collect());
    let address = behind_nat64(address).unwrap_or(address.to_canonical());
    // All of IPv6's global unicast lies in 2000::/3.
    let is_unicast = !matches!(address, IpAddr::V6(it) if it.segments()[0] >> 13 != 1);
    let is_in = |networks: &[IpNet]| networks.iter().any(|network| network.contains(&address));
    is_in(also) || (is_unicast && !is_in(&REFUSED))
}

/// The IPv4 address that a translator would call: under the well-known prefix of RFC 6052, or the first
/// /96 of the one that RFC 8215 sets aside for local use.
fn behind_nat64(address: IpAddr) -> Option<IpAddr> {
    let IpAddr::V6(address) = address else { return None };
    let is_translated = matches!(address.segments(), [0x64, 0xff9b, 0 | 1, 0, 0, 0, _, _]);
    is_translated.then(|| Ipv4Addr::from_bits(address.to_bits() as u32).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_public_addresses_and_the_operators_networks_may_be_called() {
        assert!(NOT_PUBLIC.iter().all(|network| network.parse::<IpNet>().is_ok()));
        let allows = |address: &str, also: &[IpNet]| may_call(address.parse().unwrap(), also);
        for address in "1.1.1.1 100.63.255.255 100.128.0.0 172.15.255.255 172.32.0.0 223.255.255.255 2606:4700::1 ::ffff:8.8.8.8".split(' ') {
            assert!(allows(address, &[]), "{address}");
        }
        let refused = "0.0.0.0 10.1.2.3 100.100.100.200 127.0.0.2 168.63.129.16 169.254.169.254 172.31.0.1 192.0.0.192 \
            192.168.0.1 198.19.0.1 224.0.0.1 255.255.255.255 :: ::1 ::127.0.0.1 ::ffff:10.0.0.1 64:ff9b::a00:1 \
            2001::1 2001:db8::1 2002:7f00:1:: fc00::1 fd00:ec2::254 fe80::1 fec0::1 ff02::1";
        for address in refused.split(' ') {
            assert!(!allows(address, &[]), "{address}");
        }
        let also = ["10.1.0.0/16".parse().unwrap()];
        assert!(
            allows("10.1.2.3", &also)
                && allows("::ffff:10.1.2.3", &also)
                && allows("1.1.1.1", &also)
        );
        assert!(!allows("10.2.0.1", &also));
    }

    #[test]
    fn behind_nat64_the_embedded_address_is_judged() {
        let allows = |address: &str, also: &str| {
            may_call(address.parse().unwrap(), &Vec::from_iter(also.parse()))
        };
        for prefix in ["64:ff9b::", "64:ff9b:1::"] {
            for (embedded, also, is_allowed) in [
                ("1.1.1.1", "", true),
                ("10.1.2.3", "", false),
                ("127.0.0.1", "", false),
                ("169.254.169.254", "", false),
                ("0.0.0.0", "", false),
                ("10.1.2.3", "10.1.0.0/16", true),
                ("10.1.2.3", "64:ff9b::/32", false),
            ] {
                let address = format!("{prefix}{embedded}");
                assert_eq!(allows(&address, also), is_allowed, "{address} with {also}");
            }
        }
        // Under a shorter prefix the translator reads other bits: here 10.0.0.1.
        assert!(!allows("64:ff9b:1:a00:0:100:101:101", "") && !allows("64:ff9b:2::1.1.1.1", ""));
    }
}
