//! The way through the harness runs forward, as `docs/architecture.md` draws it.

use std::path::Path;

use regex::Regex;
use walkdir::WalkDir;

/// A module may use only those before it.
const ORDER: &str = "ids statistics amounts secrets record error machine_code select warning progress process cli config selection cache git framework profile cargo \
    project build measure engine store history analysis import explain sync github gate walk noise audit ui commands properties reference";

#[test]
fn no_module_uses_a_later_one() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let place = |module: &str| ORDER.split(' ').position(|known| known == module);
    let used = Regex::new(r"\bcrate::(\w+|\{[^}]*)").unwrap();
    let files = WalkDir::new(&source)
        .into_iter()
        .map(|entry| entry.unwrap().into_path());
    for file in files.filter(|file| file.extension() == Some("rs".as_ref())) {
        let inner = file.strip_prefix(&source).unwrap().with_extension("");
        let module = inner.iter().next().unwrap().to_str().unwrap();
        if ["lib", "main"].contains(&module) {
            continue;
        }
        assert!(
            place(module).is_some(),
            "{module} has no place in the order"
        );
        let code = std::fs::read_to_string(&file).unwrap();
        for found in used.captures_iter(code.split("mod tests {").next().unwrap()) {
            for other in found[1].split([' ', ',', '{']) {
                assert!(
                    place(other) <= place(module),
                    "{} uses {other}",
                    inner.display()
                );
            }
        }
    }
}
