//! `cargo xtask dist`: the three programs and what an operator needs with them, in one archive.

use std::{env, fs, path::PathBuf, process::Command};

use anyhow::Result;

use crate::{cargo, succeed};

pub(crate) fn run(target: Option<&str>) -> Result<()> {
    let mut build = cargo(&["build", "--profile=dist", "--locked"]);
    build.args(
        ["linklet", "linklet-shortener", "linklet-redirector"]
            .map(|name| format!("--package={name}")),
    );
    succeed(build.args(target.map(|triple| format!("--target={triple}"))))?;

    let host =
        String::from_utf8(Command::new("rustc").args(["--print", "host-tuple"]).output()?.stdout)?;
    let name = format!("linklet-{}-{}", env!("CARGO_PKG_VERSION"), target.unwrap_or(host.trim()));
    let root = env::var_os("CARGO_TARGET_DIR").map_or_else(|| "target".into(), PathBuf::from);
    let (built, dist) = (root.join(target.unwrap_or_default()).join("dist"), root.join("dist"));
    let (staging, archive) = (tempfile::tempdir()?, dist.join(format!("{name}.tar.gz")));
    let folder = staging.path().join(&name);
    fs::create_dir(&folder)?;
    for program in ["linklet", "shortener", "redirector"] {
        fs::copy(built.join(program), folder.join(program))?;
    }
    // Only what is committed, since a checkout that was deployed from may hold secrets.
    let files = r#"git ls-files README.md CHANGELOG.md LICENSE docs deploy | tar -cf - -T - | tar -xf - -C "$0""#;
    succeed(Command::new("sh").args(["-c", files]).arg(&folder))?;
    fs::create_dir_all(dist)?;
    succeed(Command::new("tar").arg("-czf").arg(&archive).arg("-C").arg(staging.path()).arg(name))?;
    println!("{}", archive.display());
    Ok(())
}
