//! Each round leaks through the standard library's collections, in a thread.
use std::collections::HashMap;
use std::io::BufRead;

struct Cache {
    entries: HashMap<usize, Vec<String>>,
}

impl Cache {
    #[inline(never)]
    fn remember(&mut self, key: usize) {
        self.entries.entry(key).or_default().push("x".repeat(100_000));
    }
}

fn main() {
    let mut cache = Cache { entries: HashMap::new() };
    println!("ready");
    for (round, _) in std::io::stdin().lock().lines().enumerate() {
        let work = move || {
            cache.remember(round);
            cache
        };
        cache = std::thread::spawn(work).join().unwrap();
        println!("done");
    }
}
