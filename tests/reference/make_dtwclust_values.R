# Writes the values of dtwclust that ours should equal, under our names.
#
#   python export_data.py DIRECTORY
#   Rscript make_dtwclust_values.R DIRECTORY dtwclust_values.json

suppressMessages(library(dtwclust))
args <- commandArgs(trailingOnly = TRUE)
table <- unname(as.matrix(read.csv(file.path(args[1], "wine_unit_spread.csv"), header = FALSE)))
classes <- as.integer(table[, 1])
x <- table[, -(1:2)]
means <- rowsum(x, classes) / tabulate(classes)
squares <- sapply(1:3, function(j) colSums((t(x) - means[j, ])^2))

# It scores only its own results, so those are fitted and then given the classes.
crisp <- tsclust(tslist(x), k = 3, distance = "L2", centroid = "mean", seed = 1)
crisp@cluster <- classes
crisp@centroids <- tslist(means)
crisp@cldist <- as.matrix(sqrt(squares[cbind(seq_along(classes), classes)]))
crisp@clusinfo$size <- tabulate(classes)
crisp@clusinfo$av_dist <- as.numeric(tapply(crisp@cldist[, 1], classes, mean))
fuzzy <- tsclust(tslist(x), type = "fuzzy", k = 3, distance = "L2", seed = 1)
fuzzy@fcluster <- 1 / squares / rowSums(1 / squares)
fuzzy@centroids <- tslist(means)

pick <- function(result, keys) setNames(as.list(cvi(result, type = keys)[keys]), names(keys))
jsonlite::write_json(list(
  version = as.character(packageVersion("dtwclust")),
  crisp = pick(crisp, c(davies_bouldin_star = "DBstar", score_function = "SF")),
  fuzzy = pick(fuzzy, c(modified_partition_coefficient = "MPC", kwon = "K", pbmf = "PBMF"))
), args[2], auto_unbox = TRUE, digits = NA, pretty = TRUE)
