//! The table of results. A missed target is shown, and is no error: a wrong answer is.

#[derive(Default)]
pub(crate) struct Report(String);

impl Report {
    pub(crate) fn judge(&mut self, workload: &str, result: &str, target: &str, met: bool) {
        self.row(
            workload,
            result,
            &format!("{target}: {}", if met { "met" } else { "**missed**" }),
        );
    }

    pub(crate) fn note(&mut self, workload: &str, result: &str) {
        self.row(workload, result, "");
    }

    fn row(&mut self, workload: &str, result: &str, target: &str) {
        let row = format!("| {workload} | {result} | {target} |\n");
        print!("{row}");
        self.0 += &row;
    }

    pub(crate) fn table(&self) -> String {
        format!("| Workload | Result | Target |\n| --- | --- | --- |\n{}", self.0)
    }
}

/// With its thousands set apart.
pub(crate) fn whole(number: f64) -> String {
    let digits = format!("{number:.0}");
    let groups = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy);
    groups.collect::<Vec<_>>().join(",")
}

pub(crate) fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
