//! Walks one history ten times, half of them killed again and again, and holds each point
//! and its interval against the work that was planted.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::{subject, walk};

const KILLS: usize = 15;

pub(crate) fn calibrate(repository: &Path) -> Result<()> {
    walk::generate(repository)?;
    let mut random = fastrand::Rng::with_seed(0);
    for number in 0..10 {
        let mut command = subject::benchtrail(repository, &repository.with_file_name("cache"))?;
        command
            .args(["run", "--all", "--filter=mix|hash|sort", "--format=json"])
            .args(["--instructions=never", &format!("--db=../{number}.db")])
            .stderr(Stdio::null());
        let kills = number % 2 * KILLS;
        for _ in 0..kills {
            let mut child = command.stdout(Stdio::null()).spawn()?;
            std::thread::sleep(Duration::from_millis(random.u64(500..3500)));
            child.kill()?;
            child.wait()?;
        }
        let report = serde_json::from_slice(&command.stdout(Stdio::piped()).output()?.stdout)?;
        print!("walk {number}, killed {kills} times:");
        judge(&report).context("the report lacks a field")?;
    }
    Ok(())
}

/// A point's level is judged apart from the line's scale, and its interval by the ratio to
/// the newest point, which it is the interval of.
fn judge(report: &Value) -> Option<()> {
    for series in report["series"].as_array()? {
        let name = series["benchmark"].as_str()?.rsplit('/').next()?;
        let flat = |(commit, point): (usize, &Value)| {
            let [value, low, high] = [
                &point["value"],
                &point["interval"][0],
                &point["interval"][1],
            ];
            let all = [value.as_f64()?, low.as_f64()?, high.as_f64()?];
            Some(all.map(|one| one / walk::planted(name, commit)))
        };
        let points = series["points"].as_array()?.iter().enumerate();
        let points: Vec<_> = points.map(flat).collect::<Option<_>>()?;
        let mut values: Vec<_> = points.iter().map(|point| point[0]).collect();
        values.sort_by(f64::total_cmp);
        let off = |value: &f64| (value / values[values.len() / 2] - 1.0).abs() * 100.0;
        let (worst, far) = (
            values.iter().map(off).fold(0.0, f64::max),
            values.iter().filter(|one| off(one) > 2.0).count(),
        );
        let newest = points.last()?[0];
        let judged: Vec<_> = points.iter().filter(|[_, low, high]| low < high).collect();
        let held = judged
            .iter()
            .filter(|[_, low, high]| (low..=high).contains(&&newest));
        print!(
            "  {name}: {worst:.1}% off at worst, {far} of {} over 2%, {} of {} held;",
            points.len(),
            held.count(),
            judged.len()
        );
    }
    println!();
    Some(())
}
