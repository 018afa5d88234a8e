//! The calls that differ between operating systems. No other module makes any.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
pub(crate) use self::unix::*;
#[cfg(windows)]
pub(crate) use self::windows::*;

pub(crate) fn cpu_model() -> String {
    let Ok(mut system) = sysinfo::System::new() else { return "unknown".to_owned() };
    system.refresh_cpu_list(sysinfo::CpuRefreshKind::nothing());
    system.cpus().first().map_or("unknown", |cpu| cpu.brand().trim()).to_owned()
}
