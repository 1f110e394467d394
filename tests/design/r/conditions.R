# Writes conditions.json: the rows that R's subset() keeps, as a 0 or 1 for each. Run from this folder.
d <- read.csv("synthetic.csv", na.strings = "", colClasses = c(day = "Date"))
year <- function(day) as.POSIXlt(day)$year + 1900
month <- function(day) as.POSIXlt(day)$mon + 1
conditions <- c(
  'x > 5 & g == "web"', 'x > 5 | z < 0 & t', '!x > 5 & t', '!(x > 5 & t)', 't', '!maybe', 'maybe & t', 'maybe | t',
  '!(maybe & gappy > 0)', '!(maybe | gappy > 0)', 'maybe == TRUE', 't != u', 'gappy != 0', 'label != "a"',
  'is.na(gappy)', '!is.na(label)', 'is.na(gappy) | gappy > 0', 'label %in% c("a", "b")', '!(label %in% "a")',
  'label %in% c("a", NA)', 'k %in% c(2, 10)', 'k %in% 3:6', '!k %in% c(2.5, 4)', 'k == "4"', 'k > 3.5', '4.5 >= k',
  'k %% 4 == 2', 'k %/% 4 == 1', '-x^2 < -25', '2^-z > 1', 'x - z - 1 > 3', 'x / 2 * 3 > 6', 'log(x.1) > 1',
  'log(x, 2) > 2', 'z > 0 & log(z) < -1', 'ifelse(is.na(gappy), 1, gappy) > 0', 'ifelse(maybe, x, z) > 1',
  'pmax(z, gappy) > 0.5', 'pmin(z, gappy, 0.2, na.rm = TRUE) > -0.5', 'round(x, 2) == round(x, 1)',
  'day >= "2020-07-01"', '"2020-07-01" > day', 'day < as.Date("2020-01-15") + 30', 'year(day) == 2020',
  'month(day) %in% c(12, 1, 2)', 'weekdays(day) %in% c("Saturday", "Sunday")', 'g != h', 'abs(z) < 1e-1',
  'ifelse(t, "yes", label) == "a"', 'cut(x, c(0, 3, 6)) == "(3,6]"', 'k == 4L', 'x > pi'
)
kept <- function(text) paste(+(eval(str2lang(text), d) %in% TRUE), collapse = "")
jsonlite::write_json(sapply(conditions, kept, simplify = FALSE), "conditions.json", auto_unbox = TRUE, pretty = TRUE)
