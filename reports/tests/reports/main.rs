//! The renderers, on reports made by hand.

mod between;
mod browser;
mod charts;
mod chromium;
mod driver;
mod firefox;
mod pages;
mod sample;
mod statements;
mod why;
