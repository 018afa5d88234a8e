//! `cache`: shows what the cache folder holds, and clears it.

use anyhow::Result;
use model::text;

use crate::cli::{arguments as cli, ui};
use crate::project::cache::Cache;

pub(super) fn cache(arguments: &cli::Cache) -> Result<()> {
    let cache = Cache::new(&arguments.folder)?;
    let (shares, size) = (cache.shares(), |bytes: u64| {
        text::quantity(bytes as f64, "B")
    });
    let (total, folder) = (
        size(shares.iter().map(|share| share.bytes).sum()),
        cache.folder.display(),
    );
    if arguments.clear {
        let on_wait = || super::say_waiting("cache folder");
        shares.iter().try_for_each(|share| share.remove(on_wait))?;
        return ui::print(&format!(
            "Removed {total} from {folder}. No history was in it\n"
        ));
    }
    for share in &shares {
        let day = humantime::format_rfc3339_seconds(share.used).to_string();
        ui::print(&format!(
            "{:>9}  last used {day:.10}  {}\n",
            size(share.bytes),
            text::printable(&share.workspace)
        ))?;
    }
    ui::print(&format!(
        "{total:>9}  in {folder}, whose limit is {}\n",
        size(arguments.limit.cache_limit.0)
    ))
}
