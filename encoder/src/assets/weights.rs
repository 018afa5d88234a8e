//! Downloads the pinned DINOv2-small weights from the Hugging Face Hub.

use std::io::Read;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use fs_err::File;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use ureq::tls::{RootCerts, TlsConfig};

use super::{cache, retry};

const REPOSITORY: &str = "facebook/dinov2-small";
const REVISION: &str = "ed25f3a31f01632728cabb09d1542f84ab7b0056";
const SHA256: &str = "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1";
const BYTES: u64 = 88_249_960;

/// The unmodified safetensors file. Graphs point into it, and rten wants it named
/// `.onnx_data`.
pub(crate) fn weights() -> Result<PathBuf> {
    let path = super::folder()?.join(format!("dinov2-small-{}/weights.onnx_data", &REVISION[..8]));
    cache::ensure(&path, |file| {
        super::ensure_online("the DINOv2-small weights")?;
        let endpoint = super::setting("HF_ENDPOINT").unwrap_or("https://huggingface.co".into());
        let endpoint = endpoint.to_string_lossy();
        let endpoint = endpoint.trim_end_matches('/');
        let url = format!("{endpoint}/{REPOSITORY}/resolve/{REVISION}/model.safetensors");
        download(&url, file).with_context(|| format!("cannot download the weights from {url}"))
    })?;
    Ok(path)
}

fn download(url: &str, file: &mut File) -> Result<String> {
    // ring lacks post-quantum key exchange, which a public, hash-pinned file doesn't
    // need. The default provider is a large C library that every cold build would wait
    // for.
    #[expect(deprecated)]
    let provider = rustls::crypto::ring::default_provider();
    // The system's roots, so that it works behind a company's certificate authority.
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(Arc::new(provider));
    let agent = ureq::Agent::config_builder()
        .tls_config(tls.build())
        .timeout_connect(Some(Duration::from_secs(30)))
        .timeout_recv_response(Some(Duration::from_secs(300)))
        .timeout_recv_body(Some(Duration::from_secs(3600)))
        .build()
        .new_agent();
    let body = retry::get(&agent, url)?.into_body().into_reader();

    eprintln!("Downloading {REPOSITORY} ({} MB)", BYTES / 1_000_000);
    let style = ProgressStyle::with_template("{wide_bar} {decimal_bytes}, {eta} left")?;
    let bar = ProgressBar::new(BYTES)
        .with_style(style)
        .with_finish(ProgressFinish::AndClear);
    // One byte too many is enough to fail the hash, so an endless reply can't fill the
    // disk.
    let sha256 = cache::copy_hashed(bar.wrap_read(body.take(BYTES + 1)), file)?;
    cache::expect_hash(&sha256, SHA256)?;
    Ok(sha256)
}
