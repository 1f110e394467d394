# Writes expected.json and the two data files. Run it in this folder: Rscript expected.R
#
# Both data sets come with R's datasets package.
#   mtcars: Motor Trend's road tests of 1974, from Henderson and Velleman (1981), Biometrics 37, 391-411.
#   airquality: New York, 1973, measured by the New York State Department of Conservation and the National
#     Weather Service, from Chambers, Cleveland, Kleiner and Tukey (1983), Graphical Methods for Data Analysis.
suppressMessages({library(car); library(emmeans); library(sandwich); library(splines); library(jsonlite)})
emm_options(msg.interaction = FALSE, msg.nesting = FALSE)
write.csv(mtcars, "mtcars.csv", row.names = FALSE)
write.csv(airquality, "airquality.csv", row.names = FALSE, na = "")

with_sums <- function(formula, data, ...) {
  old <- options(contrasts = c("contr.sum", "contr.poly"))
  on.exit(options(old))
  do.call(lm, list(as.formula(formula), data, ...))
}
tests_of <- function(table) {
  table <- table[!rownames(table) %in% c("(Intercept)", "Residuals"), ]
  list(df = table$Df, ss = table$`Sum Sq`, f = table[[grep("^F", names(table))]], p = table$`Pr(>F)`)
}
term_tests <- function(data, formula, weights = NULL) {
  w <- if (is.null(weights)) NULL else get(data)[[weights]]
  fit <- do.call(lm, list(as.formula(formula), get(data), weights = w))
  sums <- with_sums(formula, get(data), weights = w)
  found <- list(data = data, formula = formula, weights = weights, type1 = tests_of(anova(fit)),
                type2 = tests_of(suppressMessages(Anova(fit))))
  if (anyNA(coef(fit))) return(found)
  inflation <- suppressMessages(vif(fit))
  c(found, list(
    type3 = tests_of(Anova(sums, type = 3)),
    robust2 = tests_of(suppressMessages(Anova(fit, vcov. = vcovHC(fit, "HC3")))),
    robust3 = tests_of(suppressMessages(Anova(sums, type = 3, vcov. = vcovHC(sums, "HC3")))),
    gvif = unname(if (is.matrix(inflation)) inflation[, 1] else inflation)))
}

figures_of <- function(grid, ...) {
  table <- summary(grid, infer = TRUE, ...)
  list(estimate = table[[attr(table, "estName")]], se = table$SE, p = table$p.value,
       lower = table$lower.CL, upper = table$upper.CL)
}
with_pairs <- function(grid) {
  adjustments <- c("tukey", "holm", "bonferroni", "none")
  c(list(own = figures_of(grid)), sapply(adjustments, function(how) figures_of(pairs(grid, adjust = how)), simplify = FALSE))
}
air <- na.omit(airquality[c("Ozone", "Wind", "Temp", "Month", "Day")])
unbalanced <- lm(mpg ~ factor(cyl) * factor(am) + wt, mtcars)
empty <- lm(mpg ~ factor(cyl) * factor(gear), mtcars)
transformed <- lm(Ozone ~ factor(Month) + log(Wind) + poly(Temp, 2), air)
crossed <- lm(Ozone ~ factor(Month) * Wind + Wind * Temp, air)
curved <- lm(Ozone ~ factor(Month) * log(Wind) + ns(Temp, df = 3), air)
weighted <- lm(mpg ~ factor(cyl) * factor(am) + hp, mtcars, weights = wt)
shifted <- lm(mpg ~ factor(cyl) + offset(log(hp)), mtcars)
means <- list(
  unbalanced = emmeans(unbalanced, "cyl"),
  within = emmeans(unbalanced, "cyl", by = "am"),
  cells = emmeans(unbalanced, c("cyl", "am"), at = list(wt = 3)),
  robust = emmeans(unbalanced, "cyl", vcov. = vcovHC(unbalanced, "HC3")),
  empty = emmeans(empty, "cyl"),
  empty_cells = emmeans(empty, "cyl", by = "gear"),
  some_levels = emmeans(empty, "cyl", at = list(gear = c(3, 5))),
  transformed = emmeans(transformed, "Month"),
  numbers = emmeans(transformed, "Temp", at = list(Temp = c(60, 75, 90))),
  weighted = emmeans(weighted, "cyl", at = list(hp = weighted.mean(mtcars$hp, mtcars$wt))),
  shifted = emmeans(shifted, "cyl", at = list(hp = 100), offset = log(100)),
  slopes = emtrends(crossed, "Month", "Wind", by = "Temp", at = list(Temp = c(70, 85))),
  log_slopes = emtrends(curved, "Month", "Wind", delta.var = 1e-6),
  spline_slopes = emtrends(curved, "Temp", "Temp", at = list(Temp = c(65, 78, 90)), delta.var = 1e-6),
  poly_slopes = emtrends(transformed, "Temp", "Temp", at = list(Temp = c(65, 78, 90)), delta.var = 1e-6))

# LMG by its definition: what each term adds to R squared, averaged over every order.
orders <- function(items) {
  if (length(items) == 1) return(list(items))
  do.call(c, lapply(seq_along(items), function(i) lapply(orders(items[-i]), function(rest) c(items[i], rest))))
}
lmg <- function(labels, allowed = function(order) TRUE) {
  gains <- sapply(Filter(allowed, orders(labels)), function(order) {
    r2 <- sapply(seq_along(order), function(k) summary(lm(reformulate(order[1:k], "mpg"), mtcars))$r.squared)
    diff(c(0, r2))[match(labels, order)]
  })
  rowMeans(gains)
}
p <- sapply(c("mpg", "disp", "hp", "drat", "qsec", "carb"), function(y) coef(summary(lm(reformulate(c("wt", "am"), y), mtcars)))[, 4])

writeLines(toJSON(list(
  term_tests = list(
    term_tests("mtcars", "mpg ~ factor(cyl) * factor(am) + wt"),
    term_tests("mtcars", "mpg ~ factor(cyl) * factor(am) + hp", "wt"),
    term_tests("mtcars", "mpg ~ factor(cyl) * factor(gear) + wt"),
    term_tests("mtcars", "mpg ~ factor(cyl) * I(am == 1) + poly(hp, 2)"),
    term_tests("mtcars", "mpg ~ factor(cyl) / factor(am)"),
    term_tests("airquality", "Ozone ~ factor(Month) * Wind * I(Day > 15) + log(Temp)")),
  means = lapply(means, with_pairs),
  lmg = lmg(c("wt", "hp", "factor(cyl)", "qsec")),
  lmg_crossed = lmg(c("wt", "hp", "factor(cyl)", "wt:factor(cyl)"),
                    function(order) match("wt:factor(cyl)", order) > max(match(c("wt", "factor(cyl)"), order))),
  adjusted = sapply(c("fdr", "BY", "holm", "bonferroni"), function(how) unname(apply(p, 1, p.adjust, how)), simplify = FALSE)
), digits = I(15), auto_unbox = TRUE, na = "null", null = "null"), "expected.json")
