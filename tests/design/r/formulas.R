# Writes formulas.json: what lm() gives for each formula. Run from this folder.
library(splines)
d <- read.csv("synthetic.csv", na.strings = "", colClasses = c(day = "Date"))
d$g <- factor(d$g)
d$h <- factor(d$h)
new <- transform(d[1:6, ], x = c(-1, 0.5, 3, 5, 9.5, 12))  # some lie beyond the splines' boundaries
year <- function(day) as.POSIXlt(day)$year + 1900
month <- function(day) as.POSIXlt(day)$mon + 1
center <- function(x) scale(x, scale = FALSE)

formulas <- c(
  # The left side is arithmetic.
  'post - pre ~ t', 'y^2 ~ x', 'log(post) - log(pre) ~ z', 'post / pre ~ x', 'I(post + pre) ~ x', '-y + 1 ~ x',
  'y * 2 ~ x', 'y > 28 ~ x', 'scale(y) ~ x',
  # Booleans.
  'y ~ t', 'y ~ t/x', 'y ~ 0 + t', 'y ~ x:t', 'y ~ t * x', 'y ~ 0 + t + u', 'y ~ 0 + t + g', 'y ~ 0 + g + t',
  'y ~ t/g', 'y ~ g/t', 'y ~ 0 + t:u', 'y ~ 0 + t:g', 'y ~ t * u * z', 'y ~ t:u:z', 'y ~ I(z > 0):x', 'y ~ maybe/z',
  'y ~ 0 + (z > 0) + x', 'y ~ t/poly(x, 2)', 'y ~ x + x:t', 'y ~ !t',
  # Operators.
  'y ~ g + x %in% g', 'y ~ (x + z) %in% g', 'y ~ (x + z + g)^2', 'y ~ (x + z + t)^3 - x:z:t', 'y ~ g/h/z',
  'y ~ (g + h)/z', 'y ~ x * z - z', 'y ~ g:x + x:g', 'y ~ -1 + g * h', 'y ~ x + 0 + 1', 'y ~ x - 0', 'y ~ 1',
  'y ~ z * (z + x)', 'y ~ +x + -1', 'y ~ 0 + g:h',
  # Functions.
  'y ~ log(x.1) + log(x.1, 2):z', 'y ~ I(2 * x.1^(z + 1))', 'y ~ I((-z)^2) + I(-z^3)', 'y ~ log(x.1, base = 3)',
  'y ~ pmin(x, 4) + pmax(x - 6, 0, z)', 'y ~ ifelse(z > 0, log(z), 0)', 'y ~ ifelse(is.na(gappy), 0, gappy)',
  'y ~ ifelse(z > 0, "high", "low") * x', 'y ~ I(x > 3 & z < 1 | t)', 'y ~ I(gappy > 0 & z > 0)', 'y ~ I(!t & u)',
  'y ~ I(g %in% c("kiosk", "web"))', 'y ~ I(g == "web") * x', 'y ~ I(k %% 4) + I(x %/% 2)', 'y ~ as.numeric(t):x',
  'y ~ round(z, 1) + ceiling(x) + atan(z)', 'y ~ I(day >= "2020-07-01") * z', 'y ~ day',
  'y ~ year(day) + factor(month(day))', 'y ~ I(day - as.Date("2020-01-01"))',
  # Categories.
  'y ~ factor(k) * z', 'y ~ as.factor(k)', 'y ~ relevel(g, "web")', 'y ~ relevel(factor(k), ref = "6") + x',
  'y ~ factor(k, levels = c(10, 6, 4, 2))', 'y ~ factor(k, c(2, 4, 6, 10), c("small", "small", "mid", "big"))',
  'y ~ label + gappy', 'y ~ C(g, contr.sum)', 'y ~ C(g, contr.sum) * C(h, contr.sum)', 'y ~ C(g, sum) * x * t',
  'y ~ C(factor(k), contr.sum) + h/z', 'y ~ 0 + C(g, contr.sum) + C(h, contr.sum)', 'y ~ C(g, contr.sum) * h',
  'y ~ cut(z, c(-Inf, -1, 0, 1, Inf))', 'y ~ cut(k, c(2, 4, 10))', 'y ~ cut(k, c(2, 4, 10), include.lowest = TRUE)',
  'y ~ cut(k, seq(2, 10, 4), right = FALSE, labels = c("low", "high"))',
  # Learned transforms.
  'y ~ scale(x) * g', 'y ~ scale(gappy) + label', 'y ~ scale(x, center = FALSE)', 'y ~ poly(x, 3) * t',
  'y ~ poly(x, 2, raw = TRUE)', 'y ~ poly(log(x.1), 2) + scale(z)', 'y ~ bs(x)', 'y ~ bs(x, df = 6)',
  'y ~ bs(x, knots = c(3, 6), degree = 2)', 'y ~ 0 + bs(x, df = 5, degree = 1, intercept = TRUE)', 'y ~ ns(x)',
  'y ~ ns(x, 4) * t', 'y ~ splines::ns(x, knots = c(4, 5), Boundary.knots = c(2, 8))',
  'y ~ ns(x, df = 3, Boundary.knots = c(2, 8))', 'y ~ 0 + ns(x, df = 4, intercept = TRUE)', 'y ~ ns(gappy, 2) + x',
  # Offsets.
  'y ~ x + offset(z)', 'post ~ t + offset(pre) + offset(2 * z)', 'y ~ 0 + x + offset(gappy)', 'y ~ offset(log(x.1))'
)
# R's predict() learns these again from the new rows, so only the fit is compared.
unpredictable <- c('y ~ cut(z, 4)', 'y ~ center(x) * center(z)', 'y ~ I(scale(x)^2)', 'y ~ poly(scale(x)^2, 2)')

figures <- function(text, data = d, predicts = TRUE) {
  fit <- lm(as.formula(text), data)
  table <- coef(summary(fit))
  # summary() of R 4.2 counts an offset as explained. These compare with the model that has only the offset.
  y <- model.response(model.frame(fit)) - if (is.null(fit$offset)) 0 else fit$offset
  total <- sum((y - attr(terms(fit), "intercept") * mean(y))^2)
  list(
    terms = I(rownames(table)), coef = I(unname(table[, 1])), se = I(unname(table[, 2])), n = nobs(fit),
    r2 = 1 - deviance(fit) / total, fitted = I(unname(head(fitted(fit), 4))),
    predicted = if (predicts) I(unname(suppressWarnings(predict(fit, new, interval = "confidence"))[, "upr"]))
  )
}
results <- c(sapply(formulas, figures, simplify = FALSE), sapply(unpredictable, figures, d, FALSE, simplify = FALSE))
json <- sapply(results, jsonlite::toJSON, auto_unbox = TRUE, digits = I(14), null = "null", na = "null")
writeLines(c("{", paste0(encodeString(names(json), quote = '"'), ": ", json, collapse = ",\n"), "}"), "formulas.json")
