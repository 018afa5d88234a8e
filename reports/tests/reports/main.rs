//! The renderers, on reports made by hand.

mod browser;
mod chromium;
mod pages;
mod sample;
mod why;
