//! A labelled table to learn from.

use crate::program::{Folder, Run};

/// One in ten is a `Theft`, which is large, and one a `skimming`, which is at a pump.
pub fn payments(rows: std::ops::Range<u64>) -> String {
    let line = |row: u64| {
        let noise = |salt: u64| {
            (row + salt)
                .wrapping_mul(0x9E37_79B9_7F4A_7C15)
                .rotate_left(23)
                .wrapping_mul(salt * 2 + 0x2545_F491)
                >> 40
        };
        let (amount, channel) =
            (5 + noise(1) % 300, ["shop", "web", "phone"][noise(2) as usize % 3]);
        let (amount, channel, label) = match row % 10 {
            3 => (9000 + amount, channel, "Theft"),
            7 => (amount, "pump", "skimming"),
            _ => (amount, channel, "normal"),
        };
        let (day, hour) = (1 + row / 100 % 28, 8 + noise(3) % 10);
        format!(
            "p{row},{amount}.5,{channel},{},b{},2024-03-{day:02} {hour:02}:00,{label}\n",
            1 + noise(4) % 9,
            row / 7 % 6
        )
    };
    ["payment_id,amount,channel,items,branch,paid,label\n".into()]
        .into_iter()
        .chain(rows.map(line))
        .collect()
}

/// With `old.csv`, `new.csv`, and the model `m` of the first.
pub fn trained(options: &str) -> Folder {
    let folder = Folder::new();
    folder.write("old.csv", payments(0..2000)).write("new.csv", payments(2000..2400));
    folder.line(&format!("train old.csv -o m {options}")).succeeded();
    folder
}

/// With `change` applied to the cells of each line, which it is given with its number from 0.
pub fn edited(table: &str, change: impl Fn(usize, &mut Vec<String>)) -> String {
    let line = |(number, line): (usize, &str)| {
        let mut cells = line.split(',').map(String::from).collect();
        change(number, &mut cells);
        cells.join(",") + "\n"
    };
    table.lines().enumerate().map(line).collect()
}

impl Folder {
    /// Runs a command whose arguments have no spaces.
    pub fn line(&self, command: &str) -> Run {
        self.run(&command.split_whitespace().collect::<Vec<_>>())
    }

    pub fn json(&self, command: &str) -> serde_json::Value {
        self.line(&format!("{command} --format json")).json_lines().remove(0)
    }

    pub fn refuses(&self, command: &str, cause: &str) {
        let run = self.line(command);
        assert!(
            run.status == 2 && run.stderr.contains(cause) && run.stdout.is_empty(),
            "{command}: {run:?}"
        );
    }
}
