format: 1
name: four_requests
description: Three reads and a write
requests: requests.txt
