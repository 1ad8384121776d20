use super::*;
use crate::testing::assert_near;
use crate::theory::capacity::{LoadKind, Point, of_table};

fn read(text: &str) -> Result<LoadTest, String> {
    read_load_test(text.as_bytes())
}

#[track_caller]
fn pairs(text: &str) -> Vec<[f64; 2]> {
    let test = read(text).unwrap();
    assert_eq!(test.unread.in_words(), None);
    test.points.iter().map(|point| [point.load, (point.throughput * 1e6).round() / 1e6]).collect()
}

#[test]
fn a_table_reads_the_same_however_it_was_saved() {
    let clean = read("users,throughput,latency_ms\n1,40.5,25\n2,78,26\n").unwrap().points;
    assert_eq!(clean[0], Point { load: 1.0, throughput: 40.5, latency_seconds: Some(0.025), latency_variance: None });
    for text in [
        "\u{feff}Friday's run;;\r\n\r\nUsers;Throughput (req/s);Latency (ms)\r\n1;40,5;25\r\n;;\r\n2;78;26",
        "| VUs | RPS | latency |\n|---|---|---|\n| 1 | 40.5 | 25ms |\n| 2 | 78 | 26 ms |",
        "\"latency_ms\"\tconcurrency\tgoodput\r25\t1\t40.5\r26\t2\t78\r",
        "vus,http_reqs,http_req_duration avg\n1,40.5/s,25\nvus,http_reqs,http_req_duration avg\n2,78/s,26",
        "User Count,Request Count,Average Response Time,Requests/s\n1,999,25,4.05e1\n2,999,26,78",
    ] {
        assert_eq!(read(text).unwrap().points, clean, "{text}");
    }
}

#[test]
fn thousands_are_read_however_they_are_parted() {
    for (separator, low, high) in [
        (",", "980", "\"1,234\""),
        (",", "\"980.00\"", "\"1,234.00\""),
        (",", "980", "1.234k"),
        (";", "980", "1.234"),
        (";", "980,0", "1.234,0"),
        (";", "980", "1\u{202f}234"),
        ("\t", "980", "1,234"),
        ("|", "980", "1'234"),
    ] {
        let text = format!("users{separator}rps\n1{separator}{low}\n2{separator}{high}");
        assert_eq!(pairs(&text), [[1.0, 980.0], [2.0, 1234.0]], "{text}");
    }
    assert_eq!(pairs("users;rps\n1;0,98\n2;1,234")[1], [2.0, 1.234]);
    assert_eq!(pairs("users,rps\n1,1\n2,1.234")[1], [2.0, 1.234]);
    assert!(read("users,rps\n1,980\n2,\"1,234\"").unwrap().notes.concat().contains("\"1,234\" is read as 1234"));
}

#[test]
fn what_would_have_to_be_guessed_is_refused_by_name() {
    for (text, said) in [
        ("users;rps\n1;1,234\n2;2,345", "\"1,234\" may part thousands or decimals"),
        ("users,rps\n1,980\n2,1,234", "line 3 has more cells"),
        ("users,vus,rps\n1,2,5\n2,4,9", "`users` and `vus` differ"),
        ("users,rps,throughput\n1,2,5\n2,4,9", "`rps` and `throughput` differ"),
        ("connections,requests\n1,3000\n2,5900", "`requests` may be a count"),
        ("threads,connections,Req/Sec\n4,4,50\n4,8,90", "is for one thread"),
        ("threads,connections,rps\n1,8,50\n4,8,190\n4,16,300", "`threads` is both \"1\" and \"4\""),
        ("users,name,rps\n1,/a,5\n1,/b,9\n2,/a,9", "`name` is both"),
        ("users,rps\n4,50\n4,90", "a load that varies"),
        ("users,rps,latency\n1,5,20\n2,9,21", "expected a unit"),
    ] {
        let refusal = read(text).unwrap_err();
        assert!(refusal.contains(said), "{text}: {refusal}");
    }
}

#[test]
fn a_bad_line_is_left_out_by_its_number() {
    let test = read("offered;throughput\n1;1\n2;NaN\n3;3\n4;-4\n5;5\n").unwrap();
    assert_eq!((test.points.len(), test.load_kind, test.unread.lines), (3, LoadKind::OfferedRate, 2));
    assert!(test.unread.first_complaints[0].starts_with("line 3: `throughput`"));
}

#[test]
fn the_load_is_what_varies_and_failures_are_no_throughput() {
    for text in [
        "threads,connections,requests,Req/Sec,Requests/sec\n2,4,1500,25,50\n4,8,2700,22.5,90",
        "vus,rate,goodput,rps\n100,4,50,51\n100,8,90,99",
        "threads,rps,Error %\n4,50,0.00%\n8,100,10.00%",
        "vus,http_reqs/s,http_req_failed\n4,50,0\n8,100,10%",
        "User Count,Name,Requests/s,Failures/s\n4,/a,9,0\n4,Aggregated,50,0\n8,/a,9,0\n8,Aggregated,100,10",
    ] {
        assert_eq!(pairs(text), [[4.0, 50.0], [8.0, 90.0]], "{text}");
    }
    assert!(read("users,rps,errors\n1,5,0\n2,9,30").unwrap().notes.concat().contains("includes failures"));
}

#[test]
fn reads_the_reports_of_wrk() {
    let report = |connections: u32, errors: &str| {
        format!(
            "Running 10s test @ http://127.0.0.1/\n  2 threads and {connections} connections\n  \
             Thread Stats   Avg      Stdev     Max   +/- Stdev\n    Latency   800.00us    2.00ms  12.92ms   93.69%\n    \
             Req/Sec     5.00k   100.00     6.00k    86.54%\n  Latency Distribution\n     50%  700.00us\n  \
             100000 requests in 10.00s, 1.76GB read\n{errors}Requests/sec:  10000.00\nTransfer/sec:    606.33MB\n"
        )
    };
    let text = report(8, "") + &report(16, "  Non-2xx or 3xx responses: 25000\n");
    assert_eq!(pairs(&text), [[8.0, 10_000.0], [16.0, 7500.0]]);
    assert_near(read(&text).unwrap().points[0].latency_seconds.unwrap(), 0.0008, 1e-9);
    assert_near(read(&text).unwrap().points[0].latency_variance.unwrap(), 4e-6, 1e-9);
}

/// Ten workers at 100 ms, and users who never pause.
fn served(users: u32) -> (u32, f64) {
    (10 * users.min(10), 100.0 * f64::from(users.max(10)) / 10.0)
}

/// The users in each second, of a test in steps and of a ramp up and down.
fn plans() -> [Vec<u32>; 2] {
    let steps = [1, 2, 4, 8, 16, 32].into_iter().flat_map(|users| [users; 30]);
    [steps.collect(), (1..=120).chain((1..120).rev()).map(|second: u32| second.div_ceil(3)).collect()]
}

#[track_caller]
fn assert_finds_the_ten_workers(text: &str) {
    let test = read(text).unwrap();
    let answer = of_table(test.points, test.load_kind).unwrap();
    assert_eq!(answer.jammed_branch, []);
    assert_near(answer.peak.throughput, 100.0, 0.01);
    let heaviest = answer.free_branch.last().unwrap();
    assert_near(heaviest.latency_seconds.unwrap(), heaviest.load / 100.0, 0.1);
}

#[test]
fn reads_the_history_of_locust_whose_rate_trails_its_users() {
    for plan in plans() {
        let mut text = "Timestamp,User Count,Type,Name,Requests/s,Failures/s,50%,Total Request Count,\
                        Total Failure Count,Total Median Response Time,Total Average Response Time\n"
            .to_owned();
        let (mut count, mut total_ms) = (0.0, 0.0);
        for (second, &users) in plan.iter().enumerate() {
            let window = &plan[second.saturating_sub(12)..second.saturating_sub(2)];
            let rate = window.iter().map(|&users| f64::from(served(users).0)).sum::<f64>() / window.len().max(1) as f64;
            count += f64::from(served(users).0);
            total_ms += f64::from(served(users).0) * served(users).1;
            for (name, share) in [("GET,/a", 0.3), (",Aggregated", 1.0)] {
                let (time, rate, mean) = (1_772_000_000 + second, rate * share, total_ms / count);
                text += &format!("{time},{users},{name},{rate:.6},0.000000,N/A,{count},0,100,{mean}\n");
            }
        }
        assert_finds_the_ten_workers(&text);
    }
}

#[test]
fn reads_the_samples_of_k6() {
    for plan in plans() {
        let mut text = "metric_name,timestamp,metric_value,check,error,error_code,expected_response,group\n".to_owned();
        for (time, users) in (1_772_000_000..).zip(plan) {
            let (requests, ms) = served(users);
            text += &format!("http_reqs,{time},1.000000,,,,true,\nhttp_req_duration,{time},{ms:.6},,,,true,\n")
                .repeat(requests as usize);
            text += &format!(
                "http_req_duration,{time},0.5,,\"reset, by peer\",1220,false,\nvus,{time},{users}.000000,,,,,\n"
            );
        }
        assert_finds_the_ten_workers(&text);
    }
}
