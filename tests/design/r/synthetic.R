# Writes synthetic.csv, the made-up data behind the other scripts here. Run from this folder.
set.seed(1)
n <- 160
d <- data.frame(
  x = round(runif(n, 1, 9), 3), z = round(rnorm(n), 3), x.1 = round(rgamma(n, 3), 3),
  k = sample(c(2, 4, 6, 10), n, TRUE), g = sample(c("kiosk", "shop", "web"), n, TRUE),
  h = sample(c("east", "west"), n, TRUE), t = runif(n) < 0.4, u = runif(n) < 0.5,
  day = as.Date("2019-06-01") + sample(0:900, n), w = round(runif(n, 0.5, 2), 2), times = sample(0:3, n, TRUE),
  gappy = ifelse(runif(n) < 0.2, NA, round(rnorm(n), 2)), label = sample(c("a", "b", "c", NA), n, TRUE),
  maybe = sample(c(TRUE, FALSE, NA), n, TRUE), pre = round(rnorm(n, 50, 5), 2)
)
d$post <- round(d$pre + 2 * d$t + rnorm(n), 2)
d$y <- round(20 + d$x * (1 + d$t) + sin(d$x) + 2 * (d$g == "web") + d$z + rnorm(n), 3)
write.csv(d, "synthetic.csv", row.names = FALSE, na = "")
