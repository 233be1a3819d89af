//! A throwaway authority, and a certificate from it for loopback.

use std::{fs, path::PathBuf};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

use crate::Sandbox;

pub struct Certificate {
    pub authority: PathBuf,
    /// The server's certificate and then its key.
    pub server: PathBuf,
}

impl Certificate {
    pub fn new(sandbox: &Sandbox) -> Self {
        let mut root = CertificateParams::default();
        root.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        root.distinguished_name.push(DnType::CommonName, "Linklet test authority");
        let root = CertifiedIssuer::self_signed(root, KeyPair::generate().unwrap()).unwrap();
        let key = KeyPair::generate().unwrap();
        let leaf = CertificateParams::new(["localhost".into(), "127.0.0.1".into()]).unwrap();
        let leaf = leaf.signed_by(&key, &root).unwrap();

        let folder = sandbox.folder();
        let files = Self { authority: folder.join("ca.pem"), server: folder.join("server.pem") };
        fs::write(&files.authority, root.pem()).unwrap();
        fs::write(&files.server, leaf.pem() + &key.serialize_pem()).unwrap();
        files
    }
}
