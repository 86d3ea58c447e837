//! Feeds each input to the targets in `src/fuzzing.rs`.
#![no_main]

libfuzzer_sys::fuzz_target!(init: chartproof::fuzzing::start(), |text: &str| chartproof::fuzzing::exercise(text));
