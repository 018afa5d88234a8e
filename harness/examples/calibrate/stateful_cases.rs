//! Changes whose effect depends on what the process has done before.

#[derive(Clone, Copy)]
pub(crate) enum Framework {
    Criterion,
    Divan,
    Libtest,
    Bencher,
}

pub(crate) struct Case {
    pub name: &'static str,
    pub framework: Framework,
    /// Whether `cargo bench` shows a slowdown.
    pub is_slower: bool,
    /// It can call `work(n)`, which takes about `n` nanoseconds. The change replaces `$`.
    pub library: &'static str,
    pub change: [&'static str; 2],
    /// For criterion it is the body of a group, and for `bencher` it defines `a` and `b`.
    pub suite: &'static str,
}

use Framework::{Bencher, Criterion, Divan, Libtest};

const MEMO: &str = "#[derive(Default)] pub struct S(HashMap<u64, u64>, u64);
    impl S { pub fn call(&mut self) -> u64 { self.1 = (self.1 + 1) % 30_000; $ } }";
const MEMO_CHANGE: [&str; 2] = [
    "work(400)",
    "*self.0.entry(self.1).or_insert_with(|| work(500))",
];

const STORE: &str = "static STORE: Mutex<BTreeMap<u64, u64>> = Mutex::new(BTreeMap::new());
    pub fn put(n: u64) { STORE.lock().unwrap().insert(n % 50, n); }
    pub fn get(n: u64) -> u64 { STORE.lock().unwrap().get(&(n % 50)).map_or(0, |_| work($)) }";

const TABLE: &str = "static TABLE: LazyLock<u64> = LazyLock::new(|| work($));
    pub fn look() -> u64 { *TABLE + work(50) }";
const TABLE_CHANGE: [&str; 2] = ["30_000_000", "120_000_000"];

const COUNTED: &str = "#[derive(Default)] pub struct S(u64);
    #[inline(never)] fn late() -> u64 { work($) }
    impl S { pub fn call(&mut self) -> u64 { self.0 += 1; if self.0 > 600_000 { late() } else { work(100) } } }";

const STATE_IN_CRITERION: &str =
    r#"let mut s = app::S::default(); c.bench_function("a", |b| b.iter(|| s.call()));"#;
const STATE_IN_DIVAN: &str = "#[divan::bench(min_time = 3)]
    fn a(b: divan::Bencher) { let mut s = app::S::default(); b.bench_local(|| s.call()) }";
const STATE_IN_LIBTEST: &str =
    "#[bench] fn a(b: &mut Bencher) { let mut s = app::S::default(); b.iter(|| s.call()) }";

const fn case(
    name: &'static str,
    framework: Framework,
    is_slower: bool,
    library: &'static str,
    change: [&'static str; 2],
    suite: &'static str,
) -> Case {
    Case {
        name,
        framework,
        is_slower,
        library,
        change,
        suite,
    }
}

#[rustfmt::skip]
pub(crate) const CASES: [Case; 22] = [
    case("memo in divan", Divan, false, MEMO, MEMO_CHANGE, STATE_IN_DIVAN),
    case("memo in libtest", Libtest, false, MEMO, MEMO_CHANGE, STATE_IN_LIBTEST),
    case("memo that is lost", Criterion, true, MEMO, [MEMO_CHANGE[1], MEMO_CHANGE[0]], STATE_IN_CRITERION),
    case("pages that are first touched", Criterion, false,
        "pub struct S(Vec<u8>, usize);
        impl Default for S { fn default() -> Self { Self(vec![$; 64 << 20], 0) } }
        impl S { pub fn call(&mut self) -> u64 { self.1 = (self.1 + 4096) % self.0.len(); self.0[self.1] = 3; work(300) } }",
        ["1", "0"], STATE_IN_CRITERION),
    case("slow first call in divan", Divan, false, TABLE, TABLE_CHANGE, "#[divan::bench] fn a() -> u64 { app::look() }"),
    case("slow first call in libtest", Libtest, false, TABLE, TABLE_CHANGE, "#[bench] fn a(b: &mut Bencher) { b.iter(app::look) }"),
    case("slowdown after a slow first call", Criterion, true,
        "static TABLE: LazyLock<u64> = LazyLock::new(|| work(100_000_000)); pub fn look() -> u64 { *TABLE + work($) }",
        ["100", "130"], r#"c.bench_function("a", |b| b.iter(app::look));"#),
    case("expiry after 2 s", Criterion, true,
        "pub struct S(Instant); impl Default for S { fn default() -> Self { Self(Instant::now()) } }
        #[inline(never)] fn refresh() -> u64 { work($) }
        impl S { pub fn call(&mut self) -> u64 { if self.0.elapsed().as_secs() >= 2 { refresh() } else { work(100) } } }",
        ["100", "400"], STATE_IN_CRITERION),
    case("expiry in divan", Divan, true,
        "pub struct S(Instant); impl Default for S { fn default() -> Self { Self(Instant::now()) } }
        impl S { pub fn call(&mut self) -> u64 { if self.0.elapsed().as_millis() >= 500 { work($) } else { work(100) } } }",
        ["110", "400"], STATE_IN_DIVAN),
    case("leak that is searched", Criterion, true,
        "#[derive(Default)] pub struct S(Vec<u64>);
        impl S { pub fn call(&mut self) -> u64 { self.0.push(1); $; work(500 + self.0.len() as u64 / 2000) } }",
        ["self.0.clear()", "()"], STATE_IN_CRITERION),
    case("late path without a sign", Criterion, true, COUNTED, ["100", "300"], STATE_IN_CRITERION),
    case("late path in divan", Divan, true, COUNTED, ["100", "300"], STATE_IN_DIVAN),
    case("late path that got quicker", Criterion, false, COUNTED, ["300", "100"], STATE_IN_CRITERION),
    case("one input in twenty is slow", Divan, true,
        "#[derive(Default)] pub struct S(u64);
        impl S { pub fn call(&mut self) -> u64 { self.0 += 1; work(if self.0 % 20 == 7 { $ } else { 20_000 }) } }",
        ["30_000", "300_000"],
        "#[divan::bench] fn a(b: divan::Bencher) { let mut s = app::S::default(); b.bench_local(|| s.call()) }"),
    case("rare flush", Criterion, true,
        "#[derive(Default)] pub struct S(u64);
        impl S { pub fn call(&mut self) -> u64 { self.0 += 1; work(if self.0 % 200_000 == 0 { $ } else { 200 }) } }",
        ["1_000_000", "30_000_000"], STATE_IN_CRITERION),
    case("shared static in divan", Divan, true, STORE, ["100", "200"],
        "#[divan::bench] fn a(b: divan::Bencher) { let mut n = 0; b.bench_local(|| { n += 1; app::put(n) }) }
        #[divan::bench] fn b() -> u64 { app::get(divan::black_box(7)) }"),
    case("shared static in libtest", Libtest, true, STORE, ["100", "200"],
        "#[bench] fn a(b: &mut Bencher) { let mut n = 0; b.iter(|| { n += 1; app::put(n) }) }
        #[bench] fn b(b: &mut Bencher) { b.iter(|| app::get(test::black_box(7))) }"),
    case("shared static in bencher", Bencher, true, STORE, ["100", "200"],
        "fn a(b: &mut Bencher) { let mut n = 0; b.iter(|| { n += 1; app::put(n) }) }
        fn b(b: &mut Bencher) { b.iter(|| app::get(bencher::black_box(7))) }"),
    case("store that is filled far earlier", Criterion, true, STORE, ["100", "200"],
        r#"let mut n = 0; c.bench_function("put", |b| b.iter(|| { n += 1; app::put(n) }));
        for i in 0..6 { c.bench_function(&format!("other{i}"), |b| b.iter(|| app::work(90))); }
        c.bench_function("get", |b| b.iter(|| app::get(std::hint::black_box(7))));"#),
    case("earlier benchmark leaves more", Criterion, true,
        "#[derive(Default)] pub struct S(Vec<u64>);
        impl S { #[inline(never)] pub fn fill(&mut self) { self.0.resize($, 1); work(200); }
        #[inline(never)] pub fn scan(&self) -> u64 { work(self.0.len() as u64) } }",
        ["1000", "2000"],
        r#"let mut s = app::S::default(); c.bench_function("fill", |b| b.iter(|| s.fill()));
        c.bench_function("scan", |b| b.iter(|| s.scan()));"#),
    case("fixture in the system's temporary folder", Divan, true,
        "#[inline(never)] pub fn index() -> Vec<u8> { vec![1; $] }", ["2000", "6000"],
        r#"#[divan::bench] fn a(b: divan::Bencher) {
            let path = std::env::temp_dir().join("index");
            if !path.exists() { std::fs::write(&path, app::index()).unwrap() }
            let index = std::fs::read(path).unwrap();
            b.bench(|| app::work(index.len() as u64))
        }"#),
    case("fixture in a new format", Divan, false,
        "const FORMAT: u8 = $; #[inline(never)] pub fn index() -> Vec<u8> { vec![FORMAT; 9] }
        pub fn search(index: &[u8]) -> u64 { work(if index[0] == FORMAT { 500 } else { 5000 }) }", ["1", "2"],
        r#"#[divan::bench] fn a(b: divan::Bencher) {
            let path = std::env::temp_dir().join("formatted");
            if !path.exists() { std::fs::write(&path, app::index()).unwrap() }
            let index = std::fs::read(path).unwrap();
            b.bench(|| app::search(divan::black_box(&index)))
        }"#),
];
