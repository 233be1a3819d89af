//! A throwaway authority, and a certificate from it for loopback.

use std::{fs, path::PathBuf, sync::Arc};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tokio::{
    io::copy_bidirectional,
    net::{TcpListener, TcpStream},
};
use tokio_rustls::{
    TlsAcceptor,
    rustls::{
        ServerConfig,
        crypto::aws_lc_rs,
        pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    },
};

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

    /// Serves TLS until the test ends, for a plain server on that port. Gives its own port.
    pub async fn in_front_of(&self, port: u16) -> u16 {
        let chain = vec![CertificateDer::from_pem_file(&self.server).unwrap()];
        let key = PrivateKeyDer::from_pem_file(&self.server).unwrap();
        let config = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into());
        let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
        let tls = TlsAcceptor::from(Arc::new(config.with_single_cert(chain, key).unwrap()));
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let own_port = listener.local_addr().unwrap().port();
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                let handshake = tls.accept(client);
                tokio::spawn(async move {
                    let mut server = TcpStream::connect(("127.0.0.1", port)).await?;
                    copy_bidirectional(&mut handshake.await?, &mut server).await
                });
            }
        });
        own_port
    }
}
