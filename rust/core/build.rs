//! Fingerprints the sources. A checkpoint's exact state is taken up only by the code that wrote it.

use std::hash::{DefaultHasher, Hasher};
use std::path::Path;
use std::{fs, io};

fn absorb(path: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    if path.is_dir() {
        let mut paths = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
        paths.sort();
        paths.iter().try_for_each(|path| absorb(path, hasher))?;
    } else if path.extension().is_some_and(|extension| extension == "rs") {
        fs::read_to_string(path)?.lines().for_each(|line| hasher.write(line.as_bytes()));
    }
    Ok(())
}

fn main() -> io::Result<()> {
    let mut hasher = DefaultHasher::new();
    absorb(Path::new("src"), &mut hasher)?;
    println!("cargo::rerun-if-changed=src");
    println!("cargo::rustc-env=ECGA_SOURCES={:016x}", hasher.finish());
    Ok(())
}
