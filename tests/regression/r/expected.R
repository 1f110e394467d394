# Writes synthetic.csv and expected.json. Run from this folder: Rscript expected.R
library(sandwich); library(car); library(lmtest); library(jsonlite)
set.seed(7)
n <- 150
d <- data.frame(
  a = round(rnorm(n, 10, 2), 3), b = round(runif(n, 1, 9), 3), c = round(rnorm(n), 3),
  channel = sample(c("shop", "web", "app"), n, TRUE), size = sample(c(4, 6, 10), n, TRUE),
  firm = sample(1:24, n, TRUE), w = round(runif(n, 0.2, 3), 2), k = sample(1:4, n, TRUE)
)
d$region <- d$firm %% 6
d$year <- sample(1:9, n, TRUE)
d$y <- round(1 + 0.5 * d$a - 0.3 * d$b + (d$channel == "web") + sin(d$firm) + rnorm(n) * d$b / 4, 3)
d$a[c(5, 77)] <- NA
write.csv(d, "synthetic.csv", row.names = FALSE)
new <- data.frame(a = c(8, 13), b = c(2, 7.5), c = c(0, 1), channel = c("web", "app"), size = c(10, 4), firm = c(3, 9))

errors <- function(v) sqrt(diag(v))
describe <- function(fit) {
  s <- summary(fit)
  list(
    terms = names(coef(fit)), coef = coef(fit), se = coef(s)[, 2], t = coef(s)[, 3], p = coef(s)[, 4],
    vcov = vcov(fit), conf_int = confint(fit, level = 0.9), n = nobs(fit), df_resid = df.residual(fit),
    sigma = s$sigma, r2 = s$r.squared, adj_r2 = s$adj.r.squared, f = s$fstatistic[[1]],
    f_p = pf(s$fstatistic[[1]], s$fstatistic[[2]], s$fstatistic[[3]], lower.tail = FALSE),
    aic = AIC(fit), bic = BIC(fit), confidence = predict(fit, new, interval = "confidence"),
    prediction = predict(fit, new, interval = "prediction", level = 0.8, weights = 2)
  )
}
inference <- function(fit, rows) {
  slopes <- setdiff(names(coef(fit)), "(Intercept)")
  with_covariance <- function(v) list(se = errors(v), f = linearHypothesis(fit, slopes, vcov. = v)$F[2],
                                      test = linearHypothesis(fit, c("a = b", "2*a + c = 1"), vcov. = v)$F[2])
  kinds <- c("HC0", "HC1", "HC2", "HC3")
  c(sapply(kinds, function(kind) with_covariance(vcovHC(fit, kind)), simplify = FALSE),
    list(CR1 = with_covariance(vcovCL(fit, cluster = rows$firm, type = "HC1")), classical = with_covariance(vcov(fit)),
         residuals = resid(fit), leverage = hatvalues(fit), standardized = rstandard(fit), cooks_distance = cooks.distance(fit)))
}
complete <- na.omit(d)
repeated <- complete[rep(seq_len(nrow(complete)), complete$k), ]
base <- y ~ a + b + c
plain <- lm(base, complete)
formulas <- c(
  "y ~ a * channel + factor(size)", "y ~ channel * factor(size)", "y ~ channel + a - 1", "y ~ channel + a:channel",
  "log(y + 9) ~ I(b^2) + sqrt(b) + a:b", "y ~ poly(b, 3) + scale(a)", "y ~ (a + b + c)^2", "y ~ I(b > 5) + a"
)
steps <- list(lm(y ~ 1, complete), lm(y ~ a, complete), lm(y ~ a + b + c, complete), lm(y ~ a + b + c + channel, complete))
left <- function(formula) resid(lm(formula, complete))
dummies <- lm(y ~ a + b + c + factor(firm), complete, weights = w)
absorbed <- function(v) errors(v)[2:4]
x <- scale(complete[c("a", "b", "c")])
penalized <- solve(cor(x) + 0.3 * diag(3))

write_json(list(
  models = list(
    plain = describe(lm(base, d)), weights = describe(lm(base, d, weights = w)), counts = describe(lm(base, repeated)),
    origin = describe(lm(y ~ a + b + c - 1, d)), weighted_origin = describe(lm(y ~ a + b + c - 1, d, weights = w))
  ),
  formulas = sapply(formulas, function(formula) describe(lm(as.formula(formula), d)), simplify = FALSE),
  inference = list(
    plain = inference(plain, complete), weights = inference(lm(base, complete, weights = w), complete),
    counts = inference(lm(base, repeated), repeated)[1:6], origin = inference(lm(y ~ a + b + c - 1, complete), complete)
  ),
  vif = vif(plain), std_coef = coef(lm(scale(complete$y) ~ x))[-1],
  anova = c(sum(anova(plain)$"Sum Sq"[1:3]), deviance(plain)),
  partial_b = cor(left(y ~ a + c), left(b ~ a + c)), semipartial_b = cor(complete$y, left(b ~ a + c)),
  breusch_pagan = c(bptest(plain)$statistic, bptest(plain)$p.value),
  steps = lapply(2:4, function(at) {
    change <- anova(steps[[at - 1]], steps[[at]])
    list(r2 = summary(steps[[at]])$r.squared, f_change = change$F[2], p_change = change$"Pr(>F)"[2], df1 = change$Df[2],
         aic = AIC(steps[[at]]), coef = coef(steps[[at]]))
  }),
  absorbed = list(
    coef = coef(dummies)[2:4], df_resid = df.residual(dummies), r2 = summary(dummies)$r.squared,
    adj_r2 = summary(dummies)$adj.r.squared, aic = AIC(dummies), predictions = predict(dummies, new),
    leverage = hatvalues(dummies), classical = absorbed(vcov(dummies)), HC1 = absorbed(vcovHC(dummies, "HC1")),
    HC3 = absorbed(vcovHC(dummies, "HC3")), year = absorbed(vcovCL(dummies, cluster = complete$year, type = "HC1")),
    # A fixed effect that is nested in the clusters counts as one parameter.
    firm = absorbed(vcovCL(dummies, cluster = complete$firm, type = "HC0")) * sqrt(147 / 144),
    region = absorbed(vcovCL(dummies, cluster = complete$region, type = "HC0")) * sqrt(147 / 144)
  ),
  ridge = list(std_coef = drop(penalized %*% cor(x, complete$y)), df = sum(diag(penalized %*% cor(x))))
), "expected.json", digits = I(15), auto_unbox = TRUE)
