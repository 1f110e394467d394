# Writes synthetic.csv and expected.json. Run from this folder: Rscript expected.R
set.seed(1)
n <- 72
family <- rep(1:24, each = 3)
site <- sample(c("a", "b", "c"), n, replace = TRUE)
age <- round(runif(n, 20, 70))
shared <- rnorm(n) + age / 30 + (site == "b")
draw <- function(name, count) {
  values <- round(outer(shared, rnorm(count)) + matrix(rnorm(n * count), n), 2)
  `colnames<-`(sweep(values, 2, 10^(seq_len(count) %% 3), "*"), paste0(name, seq_len(count)))
}
d <- data.frame(draw("x", 5), draw("y", 3), age, site, w = round(runif(n, 0.5, 3), 2), fold = family %% 4)
write.csv(d, "synthetic.csv", row.names = FALSE)
d <- read.csv("synthetic.csv")
X <- as.matrix(d[paste0("x", 1:5)])
Y <- as.matrix(d[paste0("y", 1:3)])
Z <- model.matrix(~ age + site, d)

# Confounds, by cancor() on residuals, and by the multivariate tests of anova().
plain <- cancor(resid(lm(X ~ age + site, d)), resid(lm(Y ~ age + site, d)))
tests <- lapply(c(wilks = "Wilks", pillai = "Pillai", roy = "Roy"), function(test) {
  unname(unlist(anova(lm(Y ~ age + site + X, d), test = test)["X", 2:6]))
})

# Ridge, from its definition: the eigenvectors of (Rxx + a I)^-1 Rxy (Ryy + b I)^-1 Ryx.
ridge <- function(rows, penalty, w) {
  slopes <- lm.wfit(Z[rows, ], cbind(X, Y)[rows, ], w[rows])$coefficients
  rest <- cbind(X, Y) - Z %*% slopes
  S <- cov.wt(rest[rows, ], w[rows], method = "ML")$cov * sum(rows) / (sum(rows) - 1)
  R <- cov2cor(S)
  x <- 1:5
  y <- 6:8
  to_y <- solve(R[y, y] + penalty[2] * diag(3), R[y, x])
  a <- Re(eigen(solve(R[x, x] + penalty[1] * diag(5), R[x, y] %*% to_y))$vectors[, 1:3])
  raw <- function(v, own) sweep(v, 2, sqrt(diag(t(v) %*% R[own, own] %*% v)), "/") / sqrt(diag(S))[own]
  weights <- list(x = raw(a, x), y = raw(to_y %*% a, y))
  variates <- cbind(rest[, x] %*% weights$x, rest[, y] %*% weights$y)
  on <- function(at) unname(diag(cov.wt(variates[at, ], w[at], cor = TRUE)$cor[1:3, 4:6]))
  list(weights = lapply(weights, unname), on = on)
}
held_out <- function(fold, among, penalty, w) ridge(d$fold %in% setdiff(among, fold), penalty, w)$on(d$fold == fold)
grid <- as.matrix(expand.grid(10^(-4:5), 10^(-4:5)))
tune <- function(among, w) {
  merit <- apply(grid, 1, function(penalty) mean(sapply(among, function(k) held_out(k, among, penalty, w)[1])))
  unname(grid[which.max(merit), ])
}
runs <- lapply(list(unweighted = rep(1, n), weighted = d$w), function(w) {
  all <- rep(TRUE, n)
  fit <- ridge(all, c(0.5, 2), w)
  list(
    correlations = fit$on(all), weights = fit$weights,
    plain_folds = t(sapply(0:3, held_out, 0:3, c(0, 0), w)),
    ridge_folds = t(sapply(0:3, held_out, 0:3, c(0.5, 2), w)),
    tuned = tune(0:3, w),
    nested_folds = t(sapply(0:3, function(k) held_out(k, 0:3, tune(setdiff(0:3, k), w), w)))
  )
})

partial <- list(correlations = plain$cor, x_weights = unname(plain$xcoef[, 1:3]) * sqrt(n - 1), tests = tests)
result <- c(list(software = R.version.string, partial = partial), runs)
jsonlite::write_json(result, "expected.json", digits = NA, pretty = TRUE, auto_unbox = TRUE)
