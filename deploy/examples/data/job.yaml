# Copies a folder to an object store. First: rota secret set blob --file rclone.conf
name: upload
copy: [{from: results, to: "blob:runs/results"}]
