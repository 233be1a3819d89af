//! Countries by address, from a MaxMind-format file that is read again when it changes.

use std::{
    net::IpAddr,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result};
use linklet_core::links::Country;
use linklet_setup::Watched;
use maxminddb::{Reader, path};

pub(crate) struct GeoIp(Arc<Watched<Reader<Vec<u8>>>>);

impl GeoIp {
    pub(crate) fn open(path: PathBuf) -> Result<Self> {
        Watched::file(path, read, Err).map(Self)
    }

    pub(crate) fn country(&self, address: IpAddr) -> Option<Country> {
        let file = self.0.read();
        let found = file.lookup(address).ok()?;
        // The first is where MaxMind and DB-IP keep it, and the second where IPinfo does.
        let places = [&path!["country", "iso_code"][..], &path!["country_code"]];
        let code: &str = places.iter().find_map(|place| found.decode_path(place).ok()?)?;
        Country::of(code.as_bytes())
    }
}

fn read(path: &Path) -> Result<Reader<Vec<u8>>> {
    Reader::open_readfile(path).with_context(|| {
        format!("LINKLET_GEOIP_FILE: cannot read {} as a MaxMind database (.mmdb)", path.display())
    })
}
