//! The text of a generated module, written line by line.

use std::fmt::Write;

#[derive(Default)]
pub struct Text {
    pub text: String,
    pub depth: usize,
    /// How many values have been named.
    pub values: usize,
    pub ops: usize,
}

impl Text {
    pub fn fresh(&mut self) -> String {
        self.values += 1;
        format!("%{}", self.values - 1)
    }

    pub fn value(&mut self, expression: String) -> String {
        let name = self.fresh();
        self.op(&format!("{name} = {expression}"));
        name
    }

    pub fn op(&mut self, line: &str) {
        self.ops += 1;
        self.line(line);
    }

    pub fn open(&mut self, line: &str) {
        self.op(line);
        self.depth += 1;
    }

    pub fn close(&mut self, line: &str) {
        self.depth -= 1;
        self.line(line);
    }

    /// A line between two regions or blocks.
    pub fn reopen(&mut self, line: &str) {
        self.close(line);
        self.depth += 1;
    }

    fn line(&mut self, line: &str) {
        writeln!(self.text, "{:indent$}{line}", "", indent = 2 * self.depth)
            .expect("a string takes any text");
    }
}
